#include "frontend/graph/OperatorSurvey.h"

#include "frontend/Limits.h"
#include "frontend/graph/Functions.h"
#include "frontend/graph/GraphOrder.h"
#include "frontend/graph/OperatorDeclarations.h"
#include "frontend/graph/Registry.h"

#include "llvm/ADT/MapVector.h"

namespace oc::frontend {

namespace {

struct Survey {
  void visit(const google::protobuf::RepeatedPtrField<onnx::NodeProto> &graph,
             const Opsets &opsets);
  void visitCall(const onnx::FunctionProto &function, const Opsets &opsets);

  const onnx::ModelProto &model;
  const OperatorDeclarations &supplied;
  int64_t nodes = 0;
  /// The nodes of each unsupported operator, which the key describes.
  llvm::MapVector<std::string, SmallVector<const onnx::NodeProto *>,
                  llvm::StringMap<unsigned>>
      unsupported;
  SetVector<const onnx::FunctionProto *> open, visited;
};

} // namespace

void Survey::visitCall(const onnx::FunctionProto &function,
                       const Opsets &opsets) {
  if (!open.insert(&function))
    refuse("function '{0}' is recursive", function.name());
  if (open.size() > maxScopeDepth)
    refuse("functions are nested more than {0} deep", maxScopeDepth);
  if (visited.insert(&function))
    visit(function.node(), readOpsets(function.opset_import(), opsets));
  open.pop_back();
}

void Survey::visit(
    const google::protobuf::RepeatedPtrField<onnx::NodeProto> &graph,
    const Opsets &opsets) {
  if (opsets.lookup("") > newestOpset)
    refuse("the model has opset {0}, and the newest supported one is {1}",
           opsets.lookup(""), newestOpset);
  for (const onnx::NodeProto &node : graph) {
    if (++nodes > maxNodes)
      refuse("the model has more than {0} nodes", maxNodes);
    for (const onnx::AttributeProto &attribute : node.attribute())
      if (attribute.has_g())
        visit(attribute.g().node(), opsets);
    StringRef domain = domainName(node.domain());
    if (domain == "ai.onnx.ml" && opsets.lookup(domain) > newestMlOpset)
      refuse("the model has opset {0} of {1}, and the newest supported one is "
             "{2}",
             opsets.lookup(domain), domain, newestMlOpset);
    if (supplied.find(node) ||
        Registry::get().find(domain, node.op_type(), opsets.lookup(domain)))
      continue;
    if (domain == "com.microsoft.nchwc")
      refuse("node '{0}' has the nchwc layout, in which ONNX Runtime saves a "
             "model that it has optimized for one machine; use the original "
             "model",
             nodeName(node));
    if (const onnx::FunctionProto *function = findFunction(model, node))
      visitCall(*function, opsets);
    else if (domain.empty())
      unsupported[llvm::formatv("{0} (opset {1})", node.op_type(),
                                opsets.lookup(""))]
          .push_back(&node);
    else
      unsupported[llvm::formatv("{0} (domain {1})", node.op_type(), domain)]
          .push_back(&node);
  }
}

Support checkSupport(const onnx::ModelProto &model,
                     const OperatorDeclarations &supplied) {
  Survey survey{model, supplied};
  survey.visit(model.graph().node(), readOpsets(model.opset_import()));
  Support support{survey.nodes};
  for (const auto &[what, nodes] : survey.unsupported) {
    std::string &problem = support.problems.emplace_back(
        llvm::formatv("unsupported operator {0}: node '{1}'", what,
                      nodeName(*nodes.front())));
    if (nodes.size() > 1)
      problem += llvm::formatv(" and {0} more", nodes.size() - 1);
    problem += "; a program can supply it, with --operator " +
               operatorName(*nodes.front());
  }
  return support;
}

} // namespace oc::frontend
