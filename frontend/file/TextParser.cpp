#include "frontend/file/TextParser.h"

#include "frontend/Limits.h"
#include "frontend/Refusal.h"
#include "frontend/file/ElementTypes.h"
#include "frontend/file/TextScanner.h"

#include "onnx/onnx_pb.h"
#include "llvm/Support/SaveAndRestore.h"

namespace oc::frontend {

using google::protobuf::RepeatedPtrField;
using onnx::AttributeProto;
using onnx::TensorProto;

namespace {

/// Each `parse` reads one message.
class TextParser : TextScanner {
public:
  using TextScanner::TextScanner;

  void parse(onnx::ModelProto &model);

private:
  /// Reads items with commas between them, if `open` comes next.
  bool optionalList(StringRef open, StringRef close, function_ref<void()> item);
  void list(StringRef open, StringRef close, function_ref<void()> item);
  /// Reads the `<key: value, ...>` before a model or a function. `entry` reads
  /// a value, and is false for a key that it does not know.
  void header(function_ref<bool(StringRef key)> entry);
  /// Reads `a.b.c`, and returns "a.b" and "c".
  std::pair<std::string, std::string> dottedName();
  /// Counts a level of nesting while the result lives.
  [[nodiscard]] llvm::SaveAndRestore<int64_t> nest();

  bool isAtType() const;
  int32_t elementCode();
  template <typename TensorType>
  void parseTensorType(TensorType &type);
  void parse(onnx::TypeProto &type);
  void parse(onnx::ValueInfoProto &value);
  void parseElement(TensorProto &tensor);
  void parse(TensorProto &tensor, const onnx::TypeProto &type);
  /// Reads `= {...}` into an initializer of `graph`, if it comes next.
  bool parseInitializer(const onnx::ValueInfoProto &value,
                        onnx::GraphProto &graph);
  void parseSingleValue(AttributeProto &attribute);
  void parseListedValue(AttributeProto &attribute);
  /// Reads what follows the attribute's name.
  void parse(AttributeProto &attribute);
  void parse(RepeatedPtrField<std::string> &names);
  void parse(RepeatedPtrField<onnx::StringStringEntryProto> &entries);
  void parse(RepeatedPtrField<onnx::OperatorSetIdProto> &opsets);
  void parse(onnx::NodeProto &node);
  void parse(RepeatedPtrField<onnx::NodeProto> &nodes);
  void parse(onnx::GraphProto &graph);
  void parse(onnx::FunctionProto &function);

  int64_t depth = 0, nodeCount = 0;
};

} // namespace

bool TextParser::optionalList(StringRef open, StringRef close,
                              function_ref<void()> item) {
  if (!accept(open))
    return false;
  if (!isAt(close))
    for (item(); accept(",");)
      item();
  expect(close);
  return true;
}

void TextParser::list(StringRef open, StringRef close,
                      function_ref<void()> item) {
  if (!optionalList(open, close, item))
    expect(open);
}

void TextParser::header(function_ref<bool(StringRef)> entry) {
  optionalList("<", ">", [&] {
    StringRef key = word();
    expect(":");
    if (!entry(key))
      fail("the key '" + key + "' is unknown");
  });
}

std::pair<std::string, std::string> TextParser::dottedName() {
  std::string prefix, last = name();
  for (; accept("."); last = name())
    prefix += (prefix.empty() ? "" : ".") + last;
  return {prefix, last};
}

llvm::SaveAndRestore<int64_t> TextParser::nest() {
  // The main graph and a type in the innermost one take a few levels too.
  constexpr int64_t maxDepth = maxGraphDepth + 4;
  if (depth == maxDepth)
    refuse("graphs and types are nested more than {0} deep", maxDepth);
  return {depth, depth + 1};
}

/// The text has the names of the element types in lower case.
static std::optional<int32_t> codeOfWord(StringRef word) {
  return word == word.lower() ? findElementType(word.upper()) : std::nullopt;
}

bool TextParser::isAtType() const {
  return codeOfWord(peekWord()) ||
         llvm::is_contained<StringRef>(
             {"seq", "optional", "map", "sparse_tensor", "opaque"}, peekWord());
}

int32_t TextParser::elementCode() {
  std::optional<int32_t> code = codeOfWord(peekWord());
  if (!code)
    fail("expected a type");
  word();
  return *code;
}

/// Without brackets it is a scalar, and with empty ones it has any rank.
template <typename TensorType>
void TextParser::parseTensorType(TensorType &type) {
  if (int32_t code = elementCode())
    type.set_elem_type(code);
  if (!isAt("["))
    type.mutable_shape();
  optionalList("[", "]", [&] {
    onnx::TensorShapeProto::Dimension *size = type.mutable_shape()->add_dim();
    if (isAtName())
      size->set_dim_param(name());
    else if (!accept("?"))
      size->set_dim_value(number<int64_t>());
  });
}

void TextParser::parse(onnx::TypeProto &type) {
  auto level = nest();
  if (!isAtType() || codeOfWord(peekWord()))
    return parseTensorType(*type.mutable_tensor_type());
  StringRef kind = word();
  expect("(");
  auto parseInner = [&](auto *outer, auto inner) {
    if (!isAt(")"))
      parse(*(outer->*inner)());
  };
  if (kind == "seq") {
    parseInner(type.mutable_sequence_type(),
               &onnx::TypeProto::Sequence::mutable_elem_type);
  } else if (kind == "optional") {
    parseInner(type.mutable_optional_type(),
               &onnx::TypeProto::Optional::mutable_elem_type);
  } else if (kind == "map") {
    type.mutable_map_type()->set_key_type(elementCode());
    expect(",");
    parseInner(type.mutable_map_type(),
               &onnx::TypeProto::Map::mutable_value_type);
  } else if (kind == "sparse_tensor") {
    parseTensorType(*type.mutable_sparse_tensor_type());
  } else {
    // No operator takes an opaque value, so its domain and name do not matter.
    type.mutable_opaque_type();
    for (; isAtName(); accept(","))
      dottedName();
  }
  expect(")");
}

void TextParser::parse(onnx::ValueInfoProto &value) {
  // A value may be named as a type is.
  TextScanner after = *this;
  after.accept(peekWord());
  if (isAtType() && !after.isAt(",") && !after.isAt(")"))
    parse(*value.mutable_type());
  value.set_name(name());
}

/// The floats of less than 32 bits are written as the integers that store them.
void TextParser::parseElement(TensorProto &tensor) {
  switch (tensor.data_type()) {
  case TensorProto::FLOAT:
  case TensorProto::COMPLEX64:
    return tensor.add_float_data(number<float>());
  case TensorProto::DOUBLE:
  case TensorProto::COMPLEX128:
    return tensor.add_double_data(number<double>());
  case TensorProto::INT64:
    return tensor.add_int64_data(number<int64_t>());
  case TensorProto::UINT32:
  case TensorProto::UINT64:
    return tensor.add_uint64_data(number<uint64_t>());
  case TensorProto::STRING:
    return tensor.add_string_data(string());
  default:
    return tensor.add_int32_data(number<int32_t>());
  }
}

void TextParser::parse(TensorProto &tensor, const onnx::TypeProto &type) {
  const auto &sizes = type.tensor_type().shape().dim();
  if (!type.tensor_type().has_shape() ||
      !llvm::all_of(sizes, [](const auto &s) { return s.has_dim_value(); }))
    fail("a constant needs the type of a tensor with fixed sizes");
  tensor.set_data_type(type.tensor_type().elem_type());
  for (const onnx::TensorShapeProto::Dimension &size : sizes)
    tensor.add_dims(size.dim_value());
  if (isAt("[")) {
    tensor.set_data_location(TensorProto::EXTERNAL);
    parse(*tensor.mutable_external_data());
  } else {
    optionalList("{", "}", [&] { parseElement(tensor); });
  }
}

bool TextParser::parseInitializer(const onnx::ValueInfoProto &value,
                                  onnx::GraphProto &graph) {
  if (!accept("="))
    return false;
  TensorProto &tensor = *graph.add_initializer();
  tensor.set_name(value.name());
  parse(tensor, value.type());
  return true;
}

/// The attribute has a type already if the text has declared one.
void TextParser::parseSingleValue(AttributeProto &attribute) {
  AttributeProto::AttributeType declared = attribute.type();
  if (accept("@"))
    return attribute.set_ref_attr_name(name());
  if (StringRef token = peekNumber(); !token.empty()) {
    bool isInteger = declared != AttributeProto::FLOAT &&
                     token.find_first_not_of("-0123456789") == StringRef::npos;
    attribute.set_type(isInteger ? AttributeProto::INT : AttributeProto::FLOAT);
    isInteger ? attribute.set_i(number<int64_t>())
              : attribute.set_f(number<float>());
  } else if (isAtType() && declared != AttributeProto::GRAPH) {
    onnx::TypeProto type;
    parse(type);
    if (isAtName())
      attribute.mutable_t()->set_name(name());
    bool isTensor = accept("=") || isAt("{") || attribute.has_t();
    attribute.set_type(isTensor ? AttributeProto::TENSOR
                                : AttributeProto::TYPE_PROTO);
    if (isTensor)
      parse(*attribute.mutable_t(), type);
    else
      *attribute.mutable_tp() = type;
  } else if (isAt("\"") && declared != AttributeProto::GRAPH) {
    attribute.set_type(AttributeProto::STRING);
    attribute.set_s(string());
  } else if (isAtName()) {
    attribute.set_type(AttributeProto::GRAPH);
    parse(*attribute.mutable_g());
  } else {
    fail("expected a value");
  }
  if (declared != AttributeProto::UNDEFINED && declared != attribute.type())
    fail("the value before this has type " +
         AttributeProto::AttributeType_Name(attribute.type()) +
         ", but must be " + AttributeProto::AttributeType_Name(declared));
}

/// No operator takes a list of tensors, graphs or types.
void TextParser::parseListedValue(AttributeProto &attribute) {
  AttributeProto value;
  if (attribute.type() == AttributeProto::FLOATS)
    value.set_type(AttributeProto::FLOAT);
  parseSingleValue(value);
  AttributeProto::AttributeType type = AttributeProto::UNDEFINED;
  if (value.has_i()) {
    type = AttributeProto::INTS;
    attribute.add_ints(value.i());
  } else if (value.has_f()) {
    type = AttributeProto::FLOATS;
    attribute.add_floats(value.f());
  } else if (value.has_s()) {
    type = AttributeProto::STRINGS;
    attribute.add_strings(value.s());
  }
  if (!type || (attribute.type() && attribute.type() != type))
    fail("a list must be all of integers, of floats or of strings");
  attribute.set_type(type);
}

void TextParser::parse(AttributeProto &attribute) {
  if (accept(":")) {
    AttributeProto::AttributeType type = AttributeProto::UNDEFINED;
    if (!AttributeProto::AttributeType_Parse(peekWord().upper(), &type))
      fail("expected the type of an attribute");
    word();
    attribute.set_type(type);
  }
  expect("=");
  if (!optionalList("[", "]", [&] { parseListedValue(attribute); }))
    return parseSingleValue(attribute);
  if (!StringRef(AttributeProto::AttributeType_Name(attribute.type()))
           .ends_with("S"))
    fail("an empty list needs a list's type, as in 'axes: ints = []'");
}

/// A name that is left out before a comma is empty.
void TextParser::parse(RepeatedPtrField<std::string> &names) {
  while (isAtName() || isAt(",")) {
    names.Add(isAtName() ? name() : "");
    if (!accept(","))
      return;
  }
}

void TextParser::parse(
    RepeatedPtrField<onnx::StringStringEntryProto> &entries) {
  list("[", "]", [&] {
    onnx::StringStringEntryProto &entry = *entries.Add();
    entry.set_key(string());
    expect(":");
    entry.set_value(string());
  });
}

void TextParser::parse(RepeatedPtrField<onnx::OperatorSetIdProto> &opsets) {
  list("[", "]", [&] {
    onnx::OperatorSetIdProto &opset = *opsets.Add();
    opset.set_domain(string());
    expect(":");
    opset.set_version(number<int64_t>());
  });
}

void TextParser::parse(onnx::NodeProto &node) {
  if (++nodeCount > maxNodes)
    refuse("the model has more than {0} nodes", maxNodes);
  optionalList("[", "]", [&] { node.set_name(name()); });
  parse(*node.mutable_output());
  expect("=");
  std::tie(*node.mutable_domain(), *node.mutable_op_type()) = dottedName();
  if (accept(":"))
    node.set_overload(name());
  auto parseAttributes = [&] {
    return optionalList("<", ">", [&] {
      AttributeProto &attribute = *node.add_attribute();
      attribute.set_name(name());
      parse(attribute);
    });
  };
  bool hasAttributes = parseAttributes();
  expect("(");
  parse(*node.mutable_input());
  expect(")");
  if (!hasAttributes)
    parseAttributes();
}

void TextParser::parse(RepeatedPtrField<onnx::NodeProto> &nodes) {
  for (expect("{"); !accept("}");)
    parse(*nodes.Add());
}

void TextParser::parse(onnx::GraphProto &graph) {
  auto level = nest();
  graph.set_name(name());
  optionalList("(", ")", [&] {
    onnx::ValueInfoProto &input = *graph.add_input();
    parse(input);
    parseInitializer(input, graph);
  });
  expect("=>");
  list("(", ")", [&] { parse(*graph.add_output()); });
  optionalList("<", ">", [&] {
    onnx::ValueInfoProto value;
    parse(value);
    if (!parseInitializer(value, graph))
      *graph.add_value_info() = value;
  });
  parse(*graph.mutable_node());
}

void TextParser::parse(onnx::FunctionProto &function) {
  header([&](StringRef key) {
    if (key == "opset_import")
      parse(*function.mutable_opset_import());
    else if (key == "domain")
      function.set_domain(string());
    else if (key == "overload")
      function.set_overload(string());
    else if (key == "doc_string")
      function.set_doc_string(string());
    else
      return false;
    return true;
  });
  function.set_name(name());
  optionalList("<", ">", [&] {
    std::string attribute = name();
    if (!isAt(":") && !isAt("="))
      return function.add_attribute(attribute);
    AttributeProto &withDefault = *function.add_attribute_proto();
    withDefault.set_name(attribute);
    parse(withDefault);
  });
  auto parseValue = [&] {
    onnx::ValueInfoProto value;
    parse(value);
    if (value.has_type())
      *function.add_value_info() = value;
    return value.name();
  };
  list("(", ")", [&] { function.add_input(parseValue()); });
  expect("=>");
  list("(", ")", [&] { function.add_output(parseValue()); });
  optionalList("<", ">", parseValue);
  parse(*function.mutable_node());
}

void TextParser::parse(onnx::ModelProto &model) {
  header([&](StringRef key) {
    if (key == "ir_version")
      model.set_ir_version(number<int64_t>());
    else if (key == "opset_import")
      parse(*model.mutable_opset_import());
    else if (key == "producer_name")
      model.set_producer_name(string());
    else if (key == "producer_version")
      model.set_producer_version(string());
    else if (key == "domain")
      model.set_domain(string());
    else if (key == "model_version")
      model.set_model_version(number<int64_t>());
    else if (key == "doc_string")
      model.set_doc_string(string());
    else if (key == "metadata_props")
      parse(*model.mutable_metadata_props());
    else
      return false;
    return true;
  });
  parse(*model.mutable_graph());
  while (!atEnd())
    parse(*model.add_functions());
}

void parseModelText(StringRef text, onnx::ModelProto &model) {
  TextParser(text).parse(model);
}

} // namespace oc::frontend
