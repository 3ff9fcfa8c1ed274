#include "frontend/Node.h"

#include "frontend/ModelFile.h"

#include "onnx/onnx_pb.h"
#include "llvm/ADT/StringExtras.h"

namespace oc::frontend {

using onnx::AttributeProto;

Node::Node(const onnx::NodeProto &proto, int64_t opset, ArrayRef<Tensor> inputs,
           const ModelFile &file, Builder &builder)
    : proto(proto), version(opset), operands(inputs), file(file),
      builder(builder), results(proto.output_size()) {
  if (opset < 6)
    ignore("consumed_inputs"); // a hint about reusing memory
}

StringRef Node::type() const { return proto.op_type(); }

Tensor Node::optionalInput(size_t number) {
  usedInputs = std::max(usedInputs, number + 1);
  return number < operands.size() ? operands[number] : Tensor();
}

Tensor Node::input(size_t number) {
  Tensor value = optionalInput(number);
  if (!value)
    refuse("input {0} is missing", number);
  return value;
}

Tensor Node::floatInput(size_t number, int64_t minRank) {
  Tensor value = input(number);
  const std::string &name = proto.input(static_cast<int>(number));
  if (!value.isFloat())
    refuse("input '{0}' has type {1}, and only floating-point types are "
           "supported",
           name, value.elementType());
  if (value.rank() < minRank)
    refuse("input '{0}' has shape {1}, but needs at least {2} axes", name,
           toString(value.shape()), minRank);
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
  const auto *found =
      find(attribute, AttributeProto::TENSOR, /*required=*/true);
  return builder.constant(file.readTensor(found->t(), *builder.getContext()));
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

Axes Node::axisList(size_t number, int64_t since, int64_t rank, bool areNew) {
  Axes axes;
  for (const Dim &axis : integerList("axes", number, since)) {
    if (!axis.isConstant())
      refuse("axes that are only known at run time are not supported");
    axes.push_back(axis.getOffset());
  }
  return normalizeAxes(axes, areNew ? rank + std::ssize(axes) : rank);
}

Axes normalizeAxes(ArrayRef<int64_t> axes, int64_t rank) {
  Axes normalized;
  for (int64_t axis : axes) {
    if (axis < -rank || axis >= rank)
      refuse("axis {0} is outside a shape of rank {1}", axis, rank);
    if (llvm::is_contained(normalized, (axis + rank) % rank))
      refuse("axis {0} is named twice", axis);
    normalized.push_back((axis + rank) % rank);
  }
  return normalized;
}

bool Node::wantsOutput(size_t number) const {
  return number < results.size() &&
         !proto.output(static_cast<int>(number)).empty();
}

void Node::setOutput(Tensor value, size_t number) {
  if (number < results.size())
    results[number] = value;
}

ArrayRef<Tensor> Node::finish() {
  for (const AttributeProto &attribute : proto.attribute())
    if (!used.contains(attribute.name()))
      refuse("attribute '{0}' is not supported", attribute.name());
  for (auto [number, name] : llvm::enumerate(proto.input()))
    if (number >= usedInputs && !name.empty())
      refuse("input {0} ('{1}') is one too many", number, name);
  for (auto [number, name] : llvm::enumerate(proto.output()))
    if (!name.empty() && !results[number])
      refuse("output {0} ('{1}') is not supported", number, name);
  return results;
}

} // namespace oc::frontend
