#include "provider/graph/ModelWriter.h"

#include "provider/graph/Message.h"

#include <algorithm>
#include <map>

namespace oc::provider {

namespace {
// The numbers of the fields in onnx.proto.
struct ModelProto {
  enum : uint8_t { IrVersion = 1, Graph = 7, OpsetImport = 8 };
};
struct OperatorSetIdProto {
  enum : uint8_t { Domain = 1, Version = 2 };
};
struct GraphProto {
  enum : uint8_t { Node = 1, Initializer = 5, Input = 11, Output, ValueInfo };
};
struct NodeProto {
  enum : uint8_t { Input = 1, Output, Name, OpType, Attribute, Domain = 7 };
};
struct AttributeProto {
  enum : uint8_t { Name = 1, F, I, S, T, G, Floats, Ints, Strings, Type = 20 };
  /// The one value of `Type` that is no `OcAttributeKind`.
  static constexpr int graphType = 5;
};
struct TensorProto {
  enum : uint8_t { Dims = 1, DataType, Name = 8, RawData };
  enum : uint8_t { ExternalData = 13, DataLocation };
  static constexpr int externalLocation = 1;
};
struct StringStringEntryProto {
  enum : uint8_t { Key = 1, Value };
};
struct ValueInfoProto {
  enum : uint8_t { Name = 1, Type };
};
struct TypeProto {
  enum : uint8_t { TensorType = 1 };
  enum : uint8_t { ElemType = 1, Shape };
};
struct TensorShapeProto {
  enum : uint8_t { Dim = 1 };
  enum : uint8_t { DimValue = 1, DimParam };
};

class ModelWriter {
public:
  explicit ModelWriter(bool namesSizes) : namesSizes(namesSizes) {}

  WrittenModel write(const Dataflow &graph, const Partition &partition);

private:
  Message writePartition(const Partition &partition);
  Message writeNestedGraph(Ort::ConstGraph graph);
  Message writeNode(Ort::ConstNode node, const std::string &name);
  Message writeInitializer(Ort::ConstValueInfo initializer);
  Message writeDeclaration(const Value &value) const;

  bool namesSizes;
  std::vector<std::string_view> data;
  size_t dataBytes = 0;
};
} // namespace

/// A larger initializer is external data, so that it is not copied in memory.
constexpr size_t maxInlineBytes = 1024;
/// The compiler maps external data, and reads it in vectors.
constexpr size_t dataAlignment = 64;

static std::string_view bytesOf(Ort::ConstValue tensor) {
  return {static_cast<const char *>(tensor.GetTensorRawData()),
          tensor.GetTensorSizeInBytes()};
}

/// All but the elements.
static Message startTensor(Ort::ConstValue tensor) {
  Ort::TensorTypeAndShapeInfo type = tensor.GetTensorTypeAndShapeInfo();
  if (type.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING)
    throw Error("a constant holds strings");
  Message proto;
  for (int64_t size : type.GetShape())
    proto.add(TensorProto::Dims, size);
  return proto.add(TensorProto::DataType, int(type.GetElementType()));
}

Message ModelWriter::writeInitializer(Ort::ConstValueInfo initializer) {
  Ort::ConstValue tensor;
  Ort::ThrowOnError(initializer.GetInitializer(tensor));
  if (!tensor)
    throw Error("initializer '" + initializer.GetName() + "' has no value");
  Message proto = startTensor(tensor);
  proto.add(TensorProto::Name, initializer.GetName());
  std::string_view bytes = bytesOf(tensor);
  if (bytes.size() <= maxInlineBytes)
    return proto.add(TensorProto::RawData, bytes);

  auto addEntry = [&](std::string_view key, std::string_view value) {
    proto.add(TensorProto::ExternalData,
              Message()
                  .add(StringStringEntryProto::Key, key)
                  .add(StringStringEntryProto::Value, value));
  };
  addEntry("location", WrittenModel::dataFile);
  addEntry("offset", std::to_string(dataBytes));
  addEntry("length", std::to_string(bytes.size()));
  static constexpr char zeros[dataAlignment] = {};
  std::string_view padding(zeros, -bytes.size() % dataAlignment);
  data.insert(data.end(), {bytes, padding});
  dataBytes += bytes.size() + padding.size();
  return proto.add(TensorProto::DataLocation, TensorProto::externalLocation);
}

template <typename T>
static Message writeScalar(Ort::ConstOpAttr attribute, int type, int field) {
  T value{};
  Ort::ThrowOnError(attribute.GetValue(value));
  return Message().add(AttributeProto::Type, type).add(field, value);
}

template <typename T>
static Message writeList(Ort::ConstOpAttr attribute, int type, int field) {
  std::vector<T> values;
  Ort::ThrowOnError(attribute.GetValueArray(values));
  Message proto;
  for (const T &value : values)
    proto.add(field, value);
  return proto.add(AttributeProto::Type, type);
}

static Message writeTensor(Ort::ConstOpAttr attribute) {
  Ort::Value owner;
  Ort::ThrowOnError(attribute.GetTensorAttributeAsOrtValue(owner));
  Ort::ConstValue tensor = owner.GetConst();
  return Message()
      .add(AttributeProto::Type, int(OC_ATTRIBUTE_TENSOR))
      .add(AttributeProto::T,
           startTensor(tensor).add(TensorProto::RawData, bytesOf(tensor)));
}

/// All but the name.
static Message writeAttribute(Ort::ConstOpAttr attribute) {
  using A = AttributeProto;
  switch (attribute.GetType()) {
  case ORT_OP_ATTR_FLOAT:
    return writeScalar<float>(attribute, OC_ATTRIBUTE_FLOAT, A::F);
  case ORT_OP_ATTR_INT:
    return writeScalar<int64_t>(attribute, OC_ATTRIBUTE_INT, A::I);
  case ORT_OP_ATTR_STRING:
    return writeScalar<std::string>(attribute, OC_ATTRIBUTE_STRING, A::S);
  case ORT_OP_ATTR_FLOATS:
    return writeList<float>(attribute, OC_ATTRIBUTE_FLOATS, A::Floats);
  case ORT_OP_ATTR_INTS:
    return writeList<int64_t>(attribute, OC_ATTRIBUTE_INTS, A::Ints);
  case ORT_OP_ATTR_STRINGS:
    return writeList<std::string>(attribute, OC_ATTRIBUTE_STRINGS, A::Strings);
  case ORT_OP_ATTR_TENSOR:
    return writeTensor(attribute);
  default:
    throw Error("attribute '" + attribute.GetName() + "' cannot be read");
  }
}

Message ModelWriter::writeNode(Ort::ConstNode node, const std::string &name) {
  Message proto;
  for (Ort::ConstValueInfo input : node.GetInputs())
    proto.add(NodeProto::Input, input ? input.GetName() : "");
  for (Ort::ConstValueInfo output : node.GetOutputs())
    proto.add(NodeProto::Output, output ? output.GetName() : "");

  // The host lists attributes, graphs and initializers in no fixed order.
  std::map<std::string, Message> attributes;
  for (Ort::ConstOpAttr attribute : node.GetAttributes())
    if (attribute.GetType() != ORT_OP_ATTR_GRAPH)
      attributes[attribute.GetName()] = writeAttribute(attribute);
  std::vector<Ort::AttrNameSubgraph> graphs = node.GetSubgraphs();
  std::ranges::sort(graphs, {}, &Ort::AttrNameSubgraph::attr_name);
  for (const auto &[key, graph] : graphs)
    attributes[key]
        .add(AttributeProto::Type, AttributeProto::graphType)
        .add(AttributeProto::G, writeNestedGraph(graph));
  for (auto &[key, attribute] : attributes)
    proto.add(NodeProto::Attribute, attribute.add(AttributeProto::Name, key));

  return proto.add(NodeProto::Name, name)
      .add(NodeProto::OpType, node.GetOperatorType())
      .add(NodeProto::Domain, node.GetDomain());
}

static Message writeName(const std::string &name) {
  return Message().add(ValueInfoProto::Name, name);
}

/// The compiler infers the types in such a graph.
Message ModelWriter::writeNestedGraph(Ort::ConstGraph graph) {
  Message proto;
  for (Ort::ConstValueInfo input : graph.GetInputs())
    proto.add(GraphProto::Input, writeName(input.GetName()));
  std::vector<Ort::ConstValueInfo> initializers = graph.GetInitializers();
  std::ranges::sort(initializers, {}, &Ort::ConstValueInfo::GetName);
  for (Ort::ConstValueInfo initializer : initializers)
    proto.add(GraphProto::Initializer, writeInitializer(initializer));
  for (Ort::ConstNode node : graph.GetNodes())
    proto.add(GraphProto::Node, writeNode(node, node.GetName()));
  for (Ort::ConstValueInfo output : graph.GetOutputs())
    proto.add(GraphProto::Output, writeName(output.GetName()));
  return proto;
}

/// In a model's signature, such a name could not be told from a formula.
static bool looksLikeFormula(std::string_view name) {
  return name.find_first_of("+-*(") != name.npos;
}

Message ModelWriter::writeDeclaration(const Value &value) const {
  auto tensor = tensorTypeOf(value.source);
  std::vector<int64_t> sizes = tensor.GetShape();
  std::vector<const char *> names = tensor.GetSymbolicDimensions();
  Message shape;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    Message dim;
    if (sizes[axis] >= 0)
      dim.add(TensorShapeProto::DimValue, sizes[axis]);
    else if (namesSizes && !looksLikeFormula(names[axis]))
      dim.add(TensorShapeProto::DimParam, names[axis]);
    shape.add(TensorShapeProto::Dim, dim);
  }
  Message type;
  type.add(TypeProto::ElemType, int(tensor.GetElementType()))
      .add(TypeProto::Shape, shape);
  return writeName(value.name)
      .add(ValueInfoProto::Type, Message().add(TypeProto::TensorType, type));
}

Message ModelWriter::writePartition(const Partition &partition) {
  Message proto;
  for (const Value *input : partition.inputs)
    proto.add(GraphProto::Input, writeDeclaration(*input));
  for (const Value *constant : partition.constants)
    proto.add(GraphProto::Initializer, writeInitializer(constant->source));
  for (const Value *output : partition.outputs)
    proto.add(GraphProto::Output, writeName(output->name));
  for (const Node *node : partition.nodes) {
    proto.add(GraphProto::Node, writeNode(node->source, node->name));
    // With these, `--check` can go on after a node that it refuses.
    for (const Value *value : node->writes)
      if (value->hasRank)
        proto.add(GraphProto::ValueInfo, writeDeclaration(*value));
  }
  return proto;
}

WrittenModel ModelWriter::write(const Dataflow &graph,
                                const Partition &partition) {
  Message proto;
  proto.add(ModelProto::IrVersion, graph.source.GetOnnxIRVersion());
  for (const auto &[domain, version] : graph.source.GetOperatorSets())
    proto.add(ModelProto::OpsetImport,
              Message()
                  .add(OperatorSetIdProto::Domain, domain)
                  .add(OperatorSetIdProto::Version, version));
  proto.add(ModelProto::Graph, writePartition(partition));
  return {std::move(proto.bytes), std::move(data)};
}

WrittenModel writeModel(const Dataflow &graph, const Partition &partition,
                        bool namesSizes) {
  return ModelWriter(namesSizes).write(graph, partition);
}

} // namespace oc::provider
