#include "frontend/graph/Findings.h"

#include "frontend/file/ElementTypes.h"
#include "frontend/file/TensorDecoding.h"

#include "onnx/onnx_pb.h"

namespace oc::frontend {

Findings::Findings(const onnx::GraphProto &graph) {
  for (const auto *values : {&graph.value_info(), &graph.output()})
    for (const onnx::ValueInfoProto &value : *values)
      declared[value.name()] = &value;
}

OnnxValue Findings::standIn(GraphBuilder &b, StringRef name) const {
  const onnx::ValueInfoProto *value = declared.lookup(name);
  if (!value || !value->type().tensor_type().has_shape())
    return {};
  const onnx::TypeProto::Tensor &type = value->type().tensor_type();
  Shape shape;
  for (const auto &dim : type.shape().dim())
    shape.push_back(dim.dim_value() > 0 ? dim.dim_value()
                                        : Dim::size(b.newSymbol()));
  try {
    checkShape(shape);
    Type tensor =
        nn::tensorType(shape, elementType(type.elem_type(), *b.getContext()));
    return Tensor(Value(b.draft().addArgument(tensor, b.getLocation())));
  } catch (const Refusal &) {
    return {};
  }
}

} // namespace oc::frontend
