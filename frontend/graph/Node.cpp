#include "frontend/graph/Node.h"

#include "frontend/builder/ControlFlow.h"
#include "frontend/file/ElementTypes.h"
#include "frontend/file/ModelFile.h"
#include "frontend/graph/GraphImporter.h"
#include "frontend/graph/GraphOrder.h"
#include "frontend/graph/Namesakes.h"
#include "frontend/graph/Registry.h"

#include "onnx/onnx_pb.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace oc::frontend {

using onnx::AttributeProto;

Node::Node(const onnx::NodeProto &proto, int64_t opset,
           ArrayRef<OnnxValue> inputs, GraphImporter &scope)
    : proto(proto), version(opset), operatorName(proto.op_type()),
      operands(inputs), scope(scope), builder(scope.import.builder),
      results(proto.output_size()) {
  if (opset < 6)
    ignore("consumed_inputs"); // a hint about reusing memory
}

std::string Node::name() const { return nodeName(proto); }

OnnxValue Node::datum(size_t number) {
  if (isMapInput(number))
    refuse("input {0} is {1}, which the operator does not take", number,
           operands[number].describe());
  usedInputs = std::max(usedInputs, number + 1);
  return number < operands.size() ? operands[number] : OnnxValue();
}

Tensor Node::optionalInput(size_t number) {
  OnnxValue value = datum(number);
  if (value.sequence || value.presence)
    refuse("input {0} is {1}, but must be a tensor", number, value.describe());
  value.requireFixedRank();
  return value.tensor;
}

Sequence Node::sequenceInput(size_t number) {
  OnnxValue value = datum(number);
  if (!value.sequence || value.presence)
    refuse("input {0} is {1}, but must be a sequence", number,
           value ? value.describe() : "missing");
  return *value.sequence;
}

Map Node::mapInput(size_t number) {
  if (!isMapInput(number))
    refuse("input {0} is {1}, but must be a map", number,
           requiredDatum(number).describe());
  usedInputs = std::max(usedInputs, number + 1);
  return *operands[number].map;
}

Tensor Node::input(size_t number) {
  Tensor value = optionalInput(number);
  if (!value)
    refuse("input {0} is missing", number);
  return value;
}

Tensor Node::floatInput(size_t number, int64_t minRank) {
  Tensor value = input(number);
  StringRef name = number < size_t(proto.input_size())
                       ? StringRef(proto.input(static_cast<int>(number)))
                       : "";
  if (!value.isFloat())
    refuse("input '{0}' has type {1}, and only floating-point types are "
           "supported",
           name, value.elementType());
  if (value.rank() < minRank)
    refuse("input '{0}' has shape {1}, but needs at least {2} axes", name,
           toString(value.shape()), minRank);
  return value;
}

Tensor Node::stringInput(size_t number) {
  Tensor value = input(number);
  if (!value.isString())
    refuse("input {0} has type {1}, but must be strings", number,
           value.elementType());
  return value;
}

SmallVector<Tensor> Node::inputs() {
  SmallVector<Tensor> all{input(0)};
  while (all.size() < operands.size())
    all.push_back(input(all.size()));
  return all;
}

bool Node::has(StringRef attribute) const {
  return llvm::any_of(proto.attribute(), [&](const AttributeProto &candidate) {
    return candidate.name() == attribute;
  });
}

bool Node::isEmptyList(StringRef attribute) const {
  return llvm::any_of(proto.attribute(), [&](const AttributeProto &list) {
    return list.name() == attribute && list.floats().empty() &&
           list.ints().empty() && list.strings().empty() &&
           llvm::is_contained({AttributeProto::FLOATS, AttributeProto::INTS,
                               AttributeProto::STRINGS},
                              list.type());
  });
}

const AttributeProto *Node::find(StringRef attribute, int type, bool required) {
  used.insert(attribute);
  for (const AttributeProto &candidate : proto.attribute()) {
    if (candidate.name() != attribute)
      continue;
    if (candidate.type() != type)
      refuse("attribute '{0}' has type {1}, but must be {2}", attribute,
             AttributeProto::AttributeType_Name(candidate.type()),
             AttributeProto::AttributeType_Name(type));
    return &candidate;
  }
  if (required)
    refuse("attribute '{0}' is missing", attribute);
  return nullptr;
}

int64_t Node::integer(StringRef attribute, std::optional<int64_t> fallback) {
  const auto *found = find(attribute, AttributeProto::INT, !fallback);
  return found ? found->i() : *fallback;
}

bool Node::flag(StringRef attribute, bool fallback) {
  return integer(attribute, fallback) != 0;
}

bool Node::strictFlag(StringRef attribute, bool fallback) {
  int64_t value = integer(attribute, fallback);
  if (value != 0 && value != 1)
    refuse("attribute '{0}' is {1}, but must be 0 or 1", attribute, value);
  return value == 1;
}

float Node::real(StringRef attribute, std::optional<float> fallback) {
  const auto *found = find(attribute, AttributeProto::FLOAT, !fallback);
  return found ? found->f() : *fallback;
}

StringRef Node::text(StringRef attribute) {
  return find(attribute, AttributeProto::STRING, /*required=*/true)->s();
}

StringRef Node::choice(StringRef attribute, ArrayRef<StringRef> choices) {
  StringRef chosen = has(attribute) ? text(attribute) : choices.front();
  if (!llvm::is_contained(choices, chosen))
    refuse("attribute '{0}' is '{1}', and the supported values are {2}",
           attribute, chosen, llvm::join(choices, ", "));
  return chosen;
}

Axes Node::integers(StringRef attribute) {
  const auto *found = find(attribute, AttributeProto::INTS, /*required=*/false);
  return found ? llvm::to_vector<4>(found->ints()) : Axes();
}

SmallVector<float> Node::reals(StringRef attribute) {
  const auto *found =
      find(attribute, AttributeProto::FLOATS, /*required=*/false);
  return found ? llvm::to_vector(found->floats()) : SmallVector<float>();
}

SmallVector<StringRef> Node::texts(StringRef attribute) {
  const auto *found =
      find(attribute, AttributeProto::STRINGS, /*required=*/false);
  return found ? llvm::to_vector_of<StringRef>(found->strings())
               : SmallVector<StringRef>();
}

Tensor Node::tensor(StringRef attribute) {
  auto read = [&](const auto &stored) {
    return builder.constant(scope.import.file.readTensor(
        stored, *builder.getContext(), builder.constantStrings));
  };
  if (attribute.starts_with("sparse_"))
    return read(
        find(attribute, AttributeProto::SPARSE_TENSOR, /*required=*/true)
            ->sparse_tensor());
  return read(find(attribute, AttributeProto::TENSOR, /*required=*/true)->t());
}

Type Node::elementType(StringRef attribute, Type fallback) {
  int64_t code =
      integer(attribute, fallback ? std::optional<int64_t>(0) : std::nullopt);
  return code == 0 && fallback
             ? fallback
             : frontend::elementType(code, *builder.getContext());
}

const onnx::TypeProto &Node::typeProto(StringRef attribute) {
  return find(attribute, AttributeProto::TYPE_PROTO, /*required=*/true)->tp();
}

const onnx::GraphProto &Node::graph(StringRef attribute) {
  return find(attribute, AttributeProto::GRAPH, /*required=*/true)->g();
}

int64_t Node::axis(StringRef attribute, Tensor x,
                   std::optional<int64_t> fallback) {
  int64_t axis = integer(attribute, fallback);
  if (axis < -x.rank() || axis >= x.rank())
    refuse("{0} {1} is outside input shape {2}", attribute, axis,
           toString(x.shape()));
  return axis < 0 ? axis + x.rank() : axis;
}

Shape Node::integerList(StringRef attribute, size_t number, int64_t since) {
  if (version < since)
    return llvm::to_vector_of<Dim, 4>(integers(attribute));
  Tensor list = optionalInput(number);
  return list ? builder.readIntegers(list) : Shape();
}

AxisList Node::axisList(size_t number, int64_t since, int64_t rank,
                        bool areNew) {
  Shape axes = integerList("axes", number, since);
  return {builder, axes, areNew ? rank + std::ssize(axes) : rank};
}

OnnxValues Node::call(StringRef attribute, ArrayRef<OnnxValue> arguments) {
  OnnxValues outputs = scope.call(graph(attribute), arguments);
  for (const OnnxValue &output : outputs)
    if (output.map)
      refuse("its graph gives {0}, which is not supported", output.describe());
  return outputs;
}

void Node::branch(const Dim &condition, StringRef ifTrue, StringRef ifFalse) {
  auto side = [&](StringRef attribute) {
    const onnx::GraphProto *body = &graph(attribute);
    return [this, body, attribute] {
      return scope.import.namesakes.inBranch(
          builder, name() + "/" + attribute,
          [&] { return scope.call(*body, {}); });
    };
  };
  results = frontend::branch(builder, condition, side(ifTrue), side(ifFalse));
}

void Node::expand() {
  for (size_t number : llvm::seq(operands.size()))
    datum(number).requireFixedRank();
  for (const AttributeProto &attribute : proto.attribute())
    ignore(attribute.name());
  results = scope.expand(proto, operands);
}

Tensor Node::convertAs(StringRef type, int64_t opset, ArrayRef<Tensor> inputs) {
  OnnxValues data(inputs.begin(), inputs.end());
  llvm::SaveAndRestore ownType(operatorName, type);
  llvm::SaveAndRestore ownOpset(version, opset);
  llvm::SaveAndRestore ownInputs(operands, ArrayRef<OnnxValue>(data));
  llvm::SaveAndRestore ownCount(usedInputs);
  if (results.empty())
    refuse("it has no output");
  auto convert = Registry::get().find("", type, opset);
  if (!convert)
    refuse("there is no {0} in opset {1}", type, opset);
  convert(*this, builder);
  return results.front().tensor;
}

bool Node::wantsOutput(size_t number) const {
  return number < results.size() &&
         !proto.output(static_cast<int>(number)).empty();
}

void Node::setOutput(OnnxValue value, size_t number) {
  if (number < results.size())
    results[number] = std::move(value);
}

OnnxValues Node::finish() {
  // ONNX leaves names that start with two underscores to the tools.
  for (const AttributeProto &attribute : proto.attribute())
    if (!used.contains(attribute.name()) && !attribute.name().starts_with("__"))
      refuse("attribute '{0}' is not supported", attribute.name());
  for (auto [number, name] : llvm::enumerate(proto.input()))
    if (number >= usedInputs && !name.empty())
      refuse("input {0} ('{1}') is one too many", number, name);
  for (auto [number, name] : llvm::enumerate(proto.output()))
    if (!name.empty() && number < results.size() && !results[number])
      refuse("output {0} ('{1}') is not supported", number, name);
  return results;
}

} // namespace oc::frontend
