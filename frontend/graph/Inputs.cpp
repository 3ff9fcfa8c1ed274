#include "frontend/graph/Inputs.h"

#include "dialects/nn/Tensor.h"
#include "frontend/Limits.h"
#include "frontend/Refusal.h"
#include "frontend/file/ElementTypes.h"
#include "frontend/file/TensorDecoding.h"
#include "frontend/graph/GraphOrder.h"

#include "onnx/onnx_pb.h"
#include "llvm/ADT/StringExtras.h"

#include <set>

namespace oc::frontend {

using Dimension = onnx::TensorShapeProto::Dimension;

static const auto &dimensionsOf(const onnx::ValueInfoProto &input) {
  return input.type().tensor_type().shape().dim();
}

static bool isStatic(const Dimension &dim) {
  return dim.has_dim_value() && dim.dim_value() >= 0;
}

/// False also for what exporters write for every size that they do not know.
static bool isNamed(const Dimension &dim) {
  static constexpr StringRef placeholders[] = {
      "", "?", "*", "-1", "none", "unk", "unknown", "dynamic"};
  return !llvm::is_contained(placeholders, StringRef(dim.dim_param()).lower());
}

std::string declaredSizeName(const onnx::ValueInfoProto &input, int axis) {
  const auto &dims = dimensionsOf(input);
  return axis < dims.size() && isNamed(dims[axis]) ? dims[axis].dim_param()
                                                   : "";
}

namespace {
class InputReader {
public:
  InputReader(MutableArrayRef<onnx::ValueInfoProto> inputs,
              const ImportOptions &options, Namesakes &namesakes);

  Input read(const onnx::ValueInfoProto &input, MLIRContext &context);

private:
  Shape shapeOf(const std::string &name, const onnx::TypeProto::Tensor &type,
                bool sharesSizes);
  void applyShape(onnx::ValueInfoProto &input, ArrayRef<int64_t> shape);
  Dim sizeOf(const Dimension &dim, std::string nameIfUnnamed);

  const ImportOptions &options;
  Namesakes &namesakes;
  std::set<std::string> labels;
  std::map<std::string, int64_t> fixedSizes;
};
} // namespace

InputReader::InputReader(MutableArrayRef<onnx::ValueInfoProto> inputs,
                         const ImportOptions &options, Namesakes &namesakes)
    : options(options), namesakes(namesakes), fixedSizes(options.dims) {
  std::map<std::string, onnx::ValueInfoProto *> byName;
  for (onnx::ValueInfoProto &input : inputs)
    if (!byName.emplace(input.name(), &input).second)
      refuse("two inputs are named '{0}'", input.name());
  auto noteLabels = [&] {
    for (const onnx::ValueInfoProto &input : inputs)
      for (const Dimension &dim : dimensionsOf(input))
        if (!dim.dim_param().empty())
          labels.insert(dim.dim_param());
  };
  noteLabels();
  for (const auto &[name, shape] : options.shapes) {
    if (!byName.contains(name))
      refuse("--shape names '{0}', but the inputs are [{1}]", name,
             llvm::join(llvm::make_first_range(byName), ", "));
    applyShape(*byName[name], shape);
  }
  noteLabels();
  for (const auto &[label, size] : options.dims)
    if (!labels.contains(label))
      refuse("--dim names '{0}', but the inputs' named dimensions are [{1}]",
             label, llvm::join(labels, ", "));
}

/// A named dimension that one input's shape fixes is fixed in all inputs that
/// keep that name.
void InputReader::applyShape(onnx::ValueInfoProto &input,
                             ArrayRef<int64_t> shape) {
  onnx::TypeProto *type = input.mutable_type();
  if (type->has_optional_type())
    type = type->mutable_optional_type()->mutable_elem_type();
  if (type->has_sequence_type())
    type = type->mutable_sequence_type()->mutable_elem_type();
  if (!type->has_tensor_type())
    return;
  bool hasRank = type->tensor_type().has_shape();
  auto &dims = *type->mutable_tensor_type()->mutable_shape()->mutable_dim();
  while (!hasRank && dims.size() < std::ssize(shape))
    dims.Add();
  if (dims.size() != std::ssize(shape))
    refuse("--shape gives input '{0}' {1} axes, but it has {2}", input.name(),
           shape.size(), dims.size());
  auto names = options.sizeNames.find(input.name());
  for (auto [axis, dim, size] : llvm::enumerate(dims, shape)) {
    if (size < 0) {
      bool hasName =
          names != options.sizeNames.end() && axis < names->second.size();
      dim.set_dim_param(hasName ? names->second[axis] : "");
      continue;
    }
    int64_t expected = isStatic(dim) ? dim.dim_value() : size;
    if (isNamed(dim) && options.dims.contains(dim.dim_param()))
      expected = fixedSizes[dim.dim_param()];
    else if (isNamed(dim))
      fixedSizes.emplace(dim.dim_param(), size);
    if (size != expected)
      refuse("--shape gives size {0} to axis {1} of input '{2}', which has "
             "size {3}",
             size, axis, input.name(), expected);
    dim.set_dim_value(size);
  }
}

Dim InputReader::sizeOf(const Dimension &dim, std::string nameIfUnnamed) {
  if (isStatic(dim))
    return dim.dim_value();
  if (auto fixed = fixedSizes.find(dim.dim_param()); fixed != fixedSizes.end())
    return fixed->second;
  if (isNamed(dim))
    return namesakes.add(dim.dim_param());
  while (!labels.insert(nameIfUnnamed).second)
    nameIfUnnamed += '_';
  return namesakes.add(nameIfUnnamed);
}

Shape InputReader::shapeOf(const std::string &name,
                           const onnx::TypeProto::Tensor &type,
                           bool sharesSizes) {
  if (!type.has_shape())
    refuse("its rank is unknown; give its shape with --shape, as in "
           "--shape {0}=batch,3,?,?",
           name);
  Shape shape;
  for (auto [axis, dim] : llvm::enumerate(type.shape().dim()))
    shape.push_back(sizeOf(sharesSizes || isStatic(dim) ? dim : Dimension(),
                           llvm::formatv("{0}_{1}", name, axis)));
  checkShape(shape);
  return shape;
}

/// Those of the values and of the keys.
static SmallVector<Type, 2> mapTypes(const onnx::TypeProto::Map &map,
                                     ArrayRef<Dim> leading, const Dim &keys,
                                     MLIRContext &context) {
  Type key = elementType(map.key_type(), context);
  if (!key.isSignlessInteger(64) && !nn::isStringType(key))
    refuse("its keys have type {0}, but must be i64 or string", key);
  // Converters declare a number as a tensor of any shape, such as [1].
  if (!map.value_type().has_tensor_type())
    refuse("the values of a map must be numbers or strings");
  Type value = elementType(map.value_type().tensor_type().elem_type(), context);
  return {nn::tensorType(nn::join(leading, keys), value),
          nn::tensorType(keys, key)};
}

Input InputReader::read(const onnx::ValueInfoProto &declared,
                        MLIRContext &context) {
  Input input{declared.name()};
  auto ownSize = [&](StringRef what) {
    return sizeOf({}, input.name + "_" + what.str());
  };
  const onnx::TypeProto *type = &declared.type();
  Shape leading;
  if (type->has_optional_type()) {
    type = &type->optional_type().elem_type();
    input.kind.presence = 1;
    leading.push_back(ownSize("present"));
  }
  bool isSequence = type->has_sequence_type();
  if (isSequence)
    type = &type->sequence_type().elem_type();
  if (type->has_map_type() && leading.empty()) {
    if (isSequence)
      leading.push_back(ownSize("length"));
    input.kind.map.emplace();
    input.types = mapTypes(type->map_type(), leading, ownSize("keys"), context);
    return input;
  }
  if (!type->has_tensor_type())
    refuse("only tensors, maps and sequences of either are supported, and only "
           "those without maps may be optional");

  const onnx::TypeProto::Tensor &tensor = type->tensor_type();
  Type element = elementType(tensor.elem_type(), context);
  if (!isSequence) {
    // The sizes of an absent tensor mean nothing, so they bind no other input.
    input.types = {nn::tensorType(
        nn::join(leading, shapeOf(input.name, tensor, leading.empty())),
        element)};
    return input;
  }
  input.kind.sequence = Sequence{
      element, tensor.has_shape() ? Sequence::only(std::min<int64_t>(
                                        tensor.shape().dim_size(), maxRank))
                                  : Sequence::only(maxUnknownRank + 1) - 1};
  input.types = {
      nn::tensorType(ownSize("elements"), element),
      nn::tensorType(nn::join(leading, {ownSize("length"), ownSize("rank")}),
                     IntegerType::get(&context, 64))};
  return input;
}

SmallVector<Input, 0> readInputs(const onnx::GraphProto &graph,
                                 const ImportOptions &options,
                                 Namesakes &namesakes, MLIRContext &context) {
  llvm::StringSet<> defaults = initializerNames(graph);
  std::vector<onnx::ValueInfoProto> declared;
  for (const onnx::ValueInfoProto &input : graph.input()) {
    bool hasDefault = defaults.contains(input.name());
    if (hasDefault && !llvm::is_contained(options.overrides, input.name()))
      continue;
    onnx::TypeProto &type = *declared.emplace_back(input).mutable_type();
    if (hasDefault)
      *type.mutable_optional_type()->mutable_elem_type() = input.type();
  }
  for (const std::string &name : options.overrides)
    if (!defaults.contains(name) ||
        llvm::none_of(declared, [&](auto &x) { return x.name() == name; }))
      refuse("--override names '{0}', which is no input with a default", name);

  InputReader reader(declared, options, namesakes);
  SmallVector<Input, 0> inputs;
  for (const onnx::ValueInfoProto &input : declared) {
    try {
      inputs.push_back(reader.read(input, context));
      inputs.back().hasDefault = defaults.contains(input.name());
    } catch (const Refusal &refusal) {
      inputs.push_back(
          {.name = input.name(),
           .problem = "input '" + input.name() + "': " + refusal.what()});
    }
  }
  return inputs;
}

} // namespace oc::frontend
