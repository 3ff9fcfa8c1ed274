#include "frontend/graph/Functions.h"

#include "frontend/Limits.h"
#include "frontend/file/ElementTypes.h"

#include "onnx/defs/schema.h"

namespace oc::frontend {

Opsets readOpsets(
    const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto> &imports,
    Opsets outer) {
  // ONNX Runtime needs no import of these domains, and some tools write none.
  outer.try_emplace("com.microsoft", 1);
  outer.try_emplace("ai.onnx.ml", newestMlOpset);
  for (const onnx::OperatorSetIdProto &entry : imports)
    outer[domainName(entry.domain())] = entry.version();
  return outer;
}

const onnx::FunctionProto *findFunction(const onnx::ModelProto &model,
                                        const onnx::NodeProto &call) {
  for (const onnx::FunctionProto &function : model.functions())
    if (function.name() == call.op_type() &&
        function.overload() == call.overload() &&
        domainName(function.domain()) == domainName(call.domain()))
      return &function;
  return nullptr;
}

static onnx::TypeProto describeType(const OnnxValue &datum) {
  onnx::TypeProto type;
  if (datum.sequence) {
    type.mutable_sequence_type()
        ->mutable_elem_type()
        ->mutable_tensor_type()
        ->set_elem_type(elementTypeCode(datum.sequence->element));
  } else if (datum.tensor) {
    type.mutable_tensor_type()->set_elem_type(
        elementTypeCode(datum.tensor.elementType()));
    onnx::TensorShapeProto *shape = type.mutable_tensor_type()->mutable_shape();
    for (const Dim &size : datum.tensor.shape())
      if (onnx::TensorShapeProto::Dimension *dim = shape->add_dim();
          size.isConstant())
        dim->set_dim_value(size.getOffset());
  }
  return type;
}

static const onnx::AttributeProto *findAttribute(
    const google::protobuf::RepeatedPtrField<onnx::AttributeProto> &attributes,
    StringRef name) {
  auto found = llvm::find_if(attributes, [&](const auto &attribute) {
    return attribute.name() == name;
  });
  return found == attributes.end() ? nullptr : &*found;
}

/// Throws what libonnx throws.
static onnx::FunctionProto buildDefinition(const onnx::OpSchema &schema,
                                           onnx::NodeProto call, int opset,
                                           ArrayRef<OnnxValue> inputs) {
  call.set_domain(schema.domain());
  schema.Verify(call);
  onnx::FunctionProto function;
  std::vector<onnx::TypeProto> types;
  llvm::transform(inputs, std::back_inserter(types), describeType);
  if (const onnx::FunctionProto *fixed =
          schema.HasFunction() ? schema.GetFunction(opset) : nullptr)
    function = *fixed;
  else if (!schema.BuildContextDependentFunction(
               onnx::FunctionBodyBuildContextImpl(call, types), function,
               opset))
    refuse("its attributes or the types of its inputs are not valid");
  for (const auto &[name, attribute] : schema.attributes())
    if (attribute.default_value.has_name())
      *function.add_attribute_proto() = attribute.default_value;
  return function;
}

onnx::FunctionProto defineOperator(const onnx::NodeProto &call, int64_t opset,
                                   ArrayRef<OnnxValue> inputs) {
  auto version = static_cast<int>(opset);
  const onnx::OpSchema *schema = onnx::OpSchemaRegistry::Schema(
      call.op_type(), version, domainName(call.domain()).str());
  if (!schema)
    refuse("libonnx has no definition of it");
  try {
    return buildDefinition(*schema, call, version, inputs);
  } catch (const std::exception &error) {
    refuse("{0}", error.what());
  }
}

/// An attribute that refers to one that has no value is left out.
static void resolveAttributes(onnx::GraphProto &graph,
                              const onnx::FunctionProto &function,
                              const onnx::NodeProto &call) {
  for (onnx::NodeProto &node : *graph.mutable_node()) {
    google::protobuf::RepeatedPtrField<onnx::AttributeProto> written;
    written.Swap(node.mutable_attribute());
    for (onnx::AttributeProto &attribute : written) {
      if (attribute.has_g())
        resolveAttributes(*attribute.mutable_g(), function, call);
      const onnx::AttributeProto *value = &attribute;
      if (StringRef name = attribute.ref_attr_name(); !name.empty()) {
        value = findAttribute(call.attribute(), name);
        value = value ? value : findAttribute(function.attribute_proto(), name);
      }
      if (value)
        (*node.add_attribute() = *value).set_name(attribute.name());
    }
  }
}

onnx::GraphProto instantiate(const onnx::FunctionProto &function,
                             const onnx::NodeProto &call) {
  onnx::GraphProto graph;
  *graph.mutable_node() = function.node();
  *graph.mutable_value_info() = function.value_info();
  resolveAttributes(graph, function, call);
  for (const std::string &name : function.input())
    graph.add_input()->set_name(name);
  for (auto [name, wanted] : llvm::zip(function.output(), call.output()))
    graph.add_output()->set_name(wanted.empty() ? "" : name);
  return graph;
}

} // namespace oc::frontend
