#include "frontend/graph/Declarations.h"

#include "frontend/file/ElementTypes.h"
#include "frontend/graph/GraphOrder.h"

#include "onnx/onnx_pb.h"

namespace oc::frontend {

namespace json = llvm::json;

std::vector<std::pair<std::string, std::string>>
listMetadata(const onnx::ModelProto &model) {
  std::vector<std::pair<std::string, std::string>> entries{
      {"producer_name", model.producer_name()},
      {"domain", model.domain()},
      {"description", model.doc_string()},
      {"version",
       model.has_model_version() ? std::to_string(model.model_version()) : ""},
      {"graph_name", model.graph().name()},
      {"graph_description", model.graph().doc_string()}};
  std::erase_if(entries, [](const auto &own) { return own.second.empty(); });
  for (const onnx::StringStringEntryProto &entry : model.metadata_props())
    entries.emplace_back("custom:" + entry.key(), entry.value());
  return entries;
}

static std::string validText(const std::string &text) {
  return json::isUTF8(text) ? text : json::fixUTF8(text);
}

/// As ONNX's schemas write it, or "" if it is unknown.
static std::string spellType(const onnx::TypeProto &type) {
  auto element = [](int code) {
    return StringRef(elementTypeName(code)).lower();
  };
  if (type.has_tensor_type())
    return "tensor(" + element(type.tensor_type().elem_type()) + ")";
  if (type.has_sequence_type())
    return "seq(" + spellType(type.sequence_type().elem_type()) + ")";
  if (type.has_optional_type())
    return "optional(" + spellType(type.optional_type().elem_type()) + ")";
  if (type.has_map_type())
    return "map(" + element(type.map_type().key_type()) + "," +
           spellType(type.map_type().value_type()) + ")";
  return "";
}

static json::Value describeShape(const onnx::TypeProto &type) {
  if (type.has_optional_type())
    return describeShape(type.optional_type().elem_type());
  if (!type.tensor_type().has_shape())
    return nullptr;
  json::Array sizes;
  for (const auto &dim : type.tensor_type().shape().dim())
    sizes.push_back(dim.has_dim_value() && dim.dim_value() >= 0
                        ? json::Value(dim.dim_value())
                    : dim.dim_param().empty()
                        ? json::Value(nullptr)
                        : json::Value(validText(dim.dim_param())));
  return sizes;
}

static json::Object describeValue(const onnx::ValueInfoProto &value) {
  std::string type = spellType(value.type());
  return json::Object{{"name", validText(value.name())},
                      {"type", type.empty() ? json::Value(nullptr) : type},
                      {"shape", describeShape(value.type())}};
}

json::Object describeDeclarations(const onnx::ModelProto &model) {
  llvm::StringSet<> defaults = initializerNames(model.graph());
  json::Array inputs;
  for (const onnx::ValueInfoProto &input : model.graph().input()) {
    bool hasDefault = defaults.contains(input.name());
    // Before IR version 4, every weight had to be listed as an input.
    if (hasDefault && model.ir_version() < 4)
      continue;
    json::Object entry = describeValue(input);
    entry["default"] = hasDefault;
    inputs.push_back(std::move(entry));
  }
  json::Array outputs;
  for (const onnx::ValueInfoProto &output : model.graph().output())
    outputs.push_back(describeValue(output));
  json::Object metadata;
  for (const auto &[key, value] : listMetadata(model))
    metadata[validText(key)] = validText(value);
  return json::Object{{"inputs", std::move(inputs)},
                      {"metadata", std::move(metadata)},
                      {"outputs", std::move(outputs)}};
}

} // namespace oc::frontend
