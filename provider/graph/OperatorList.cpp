#include "provider/graph/OperatorList.h"

#include "provider/graph/Dataflow.h"

#include <algorithm>
#include <sstream>

namespace oc::provider {

OperatorList::OperatorList(const std::string &listing, Ort::ConstGraph graph) {
  std::unordered_map<std::string, int64_t> opsets;
  for (const Ort::OperatorSet &opset : graph.GetOperatorSets())
    opsets[opset.domain] = opset.version;
  std::istringstream lines(listing);
  std::string name, limits;
  for (int64_t since = 0; std::getline(lines >> name >> since, limits);) {
    size_t dot = name.rfind('.');
    if (since <= opsets[dot == name.npos ? "" : name.substr(0, dot)])
      names.insert(name);
  }
}

static bool isText(Ort::ConstValueInfo value) {
  if (!value)
    return false;
  auto tensor = tensorTypeOf(value);
  return tensor &&
         tensor.GetElementType() == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING;
}

/// The host shows attributes of only some kinds. And a seed promises the host's
/// own draws.
static bool canBePassedOn(Ort::ConstOpAttr attribute) {
  OrtOpAttrType type = ORT_OP_ATTR_UNDEFINED;
  Ort::Status status(Ort::GetApi().OpAttr_GetType(attribute, &type));
  return status.IsOK() && type != ORT_OP_ATTR_UNDEFINED &&
         attribute.GetName() != "seed";
}

bool OperatorList::supports(Ort::ConstNode node) const {
  std::string domain = node.GetDomain(), type = node.GetOperatorType();
  auto supportsGraph = [&](const Ort::AttrNameSubgraph &nested) {
    return std::ranges::all_of(
        nested.sub_graph.GetNodes(),
        [&](Ort::ConstNode inner) { return supports(inner); });
  };
  return node.GetEpName().empty() &&
         names.contains(domain.empty() ? type : domain + "." + type) &&
         std::ranges::none_of(node.GetInputs(), isText) &&
         std::ranges::none_of(node.GetOutputs(), isText) &&
         std::ranges::all_of(node.GetAttributes(), canBePassedOn) &&
         std::ranges::all_of(node.GetSubgraphs(), supportsGraph);
}

} // namespace oc::provider
