#include "provider/graph/Dataflow.h"

namespace oc::provider {

Ort::ConstTensorTypeAndShapeInfo tensorTypeOf(Ort::ConstValueInfo value) {
  const OrtTypeInfo *known = nullptr;
  Ort::Status status(Ort::GetApi().GetValueInfoTypeInfo(value, &known));
  Ort::ConstTypeInfo type(known);
  if (!status.IsOK() || !known || type.GetONNXType() != ONNX_TYPE_TENSOR)
    return Ort::ConstTensorTypeAndShapeInfo(nullptr);
  return type.GetTensorTypeAndShapeInfo();
}

static std::optional<OcType> sharedType(ONNXTensorElementDataType element) {
  auto code = uint32_t(element);
  if (code > OC_FLOAT8_E5M2FNUZ || code == OC_STRING ||
      oc_type_info(OcType(code)).size == 0)
    return std::nullopt;
  return OcType(code);
}

static Value describe(Ort::ConstValueInfo source) {
  Value value{.source = source,
              .name = source.GetName(),
              .isConstant = source.IsConstantInitializer(),
              .isGraphOutput = source.IsGraphOutput()};
  if (auto tensor = tensorTypeOf(source)) {
    value.type = sharedType(tensor.GetElementType());
    value.hasRank = tensor.GetDimensionsCount() > 0 ||
                    (hostVersion >= since::unknownRanks && tensor.HasShape());
  }
  return value;
}

Dataflow::Dataflow(Ort::ConstGraph source) : source(source) {
  auto find = [&](Ort::ConstValueInfo info) -> Value & {
    auto [entry, isNew] = values.try_emplace(info.GetName());
    if (isNew)
      entry->second = describe(info);
    return entry->second;
  };
  for (Ort::ConstNode given : source.GetNodes()) {
    Node &node = nodes.emplace_back(given, nodes.size(), given.GetName());
    // An optional input or output that is left out is null.
    auto read = [&](const std::vector<Ort::ConstValueInfo> &inputs) {
      for (Ort::ConstValueInfo input : inputs) {
        if (!input)
          continue;
        Value &value = find(input);
        value.readers.push_back(&node);
        node.reads.push_back(&value);
      }
    };
    read(given.GetInputs());
    node.inputCount = node.reads.size();
    read(given.GetImplicitInputs());
    for (Ort::ConstValueInfo output : given.GetOutputs()) {
      if (!output)
        continue;
      Value &value = find(output);
      value.writer = &node;
      node.writes.push_back(&value);
      if (node.name.empty())
        node.name = value.name;
    }
  }
}

} // namespace oc::provider
