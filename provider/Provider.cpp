#include "provider/Provider.h"

#include "provider/FusedKernel.h"
#include "provider/graph/OperatorList.h"

#include <algorithm>
#include <format>

namespace oc::provider {

/// The host offers the graphs in a node before the node. Taking from one of
/// them gives up the whole node, which is better unless the graph has this many
/// nodes: then the host's control flow costs nothing beside it.
constexpr size_t minNestedNodes = 32;
/// Each attempt that is refused writes the partition's weights in vain.
constexpr int maxAttempts = 16;

Provider::Provider(fs::path prefix, Options options, const OrtLogger &logger)
    : OrtEp{.ort_version_supported = pluginApiVersion},
      prefix(std::move(prefix)), options(std::move(options)), logger(logger) {
  GetName = [](auto *) noexcept { return providerName; };
  GetCapability = [](OrtEp *self, const OrtGraph *graph,
                     OrtEpGraphSupportInfo *claims) noexcept {
    return toStatus([&] {
      static_cast<Provider *>(self)->claimNodes(Ort::ConstGraph(graph),
                                                *claims);
    });
  };
  Compile = [](OrtEp *self, const OrtGraph **, const OrtNode **fused,
               size_t count, OrtNodeComputeInfo **kernels,
               OrtNode **) noexcept {
    return toStatus([&] {
      for (size_t i = 0; i < count; ++i)
        kernels[i] =
            static_cast<Provider *>(self)->makeKernel(Ort::ConstNode(fused[i]));
    });
  };
  ReleaseNodeComputeInfos = [](OrtEp *, OrtNodeComputeInfo **kernels,
                               size_t count) noexcept {
    for (OrtNodeComputeInfo *kernel : std::span(kernels, count))
      delete static_cast<FusedKernel *>(kernel);
  };
}

static bool isNested(const Dataflow &graph) {
  // ONNX Runtime 1.23 shows no parent.
  return graph.source.GetParentNode() ||
         std::ranges::any_of(graph.values, [](const auto &entry) {
           return entry.second.source.IsFromOuterScope();
         });
}

bool Provider::shouldDivide(const Dataflow &graph) const {
  if (hostVersion < since::severalGraphs)
    return !hasFused && !isNested(graph);
  return graph.nodes.size() >= minNestedNodes || !isNested(graph);
}

bool Provider::shouldCompile(const Dataflow &graph,
                             const Partition &partition) const {
  size_t size = partition.nodes.size();
  return !partition.outputs.empty() &&
         (size == graph.nodes.size() ||
          (size >= options.minNodes && hostVersion >= since::mixedGraphs));
}

void Provider::claimNodes(Ort::ConstGraph source,
                          OrtEpGraphSupportInfo &claims) {
  compiled.clear();
  try {
    Dataflow graph(source);
    if (!shouldDivide(graph))
      return;
    Compiler compiler(prefix, options.compileFlags);
    OperatorList operators(compiler.listOperators(), source);
    NodeList supported;
    for (const Node &node : graph.nodes)
      if (operators.supports(node.source))
        supported.push_back(&node);
      else if (node.source.GetEpName().empty())
        log(ORT_LOGGING_LEVEL_INFO,
            std::format("leaves node '{}' ({}) to ONNX Runtime", node.name,
                        node.source.GetOperatorType()));
    claimAmong({graph, compiler, claims}, supported, /*attempts=*/0);
  } catch (const std::exception &error) {
    log(ORT_LOGGING_LEVEL_WARNING,
        std::format("leaves a graph to ONNX Runtime: {}", error.what()));
  }
}

void Provider::claimAmong(const Division &division, const NodeList &nodes,
                          int attempts) {
  const Dataflow &graph = division.graph;
  for (const Partition &partition : findPartitions(graph, nodes)) {
    if (!shouldCompile(graph, partition))
      continue;
    size_t size = partition.nodes.size();
    auto leave = [&](OrtLoggingLevel level, size_t count, const char *reason) {
      log(level, std::format("leaves {} of {} nodes to ONNX Runtime: {}", count,
                             size, reason));
    };
    try {
      claim(division, partition,
            division.compiler.compile(
                writeModel(graph, partition, options.namesSizes)));
    } catch (const Refusal &refusal) {
      NodeList rest = partition.nodes;
      size_t blamed = std::erase_if(
          rest, [&](const Node *node) { return refusal.blames(node->name); });
      if (blamed == 0 || attempts + 1 == maxAttempts) {
        leave(ORT_LOGGING_LEVEL_WARNING, size, refusal.what());
        continue;
      }
      leave(ORT_LOGGING_LEVEL_INFO, blamed, refusal.what());
      claimAmong(division, rest, attempts + 1);
    } catch (const std::exception &error) {
      leave(ORT_LOGGING_LEVEL_WARNING, size, error.what());
    }
  }
}

/// The host's other nodes rely on the types that it has inferred.
static void checkOutputs(const Partition &partition,
                         const onnx_compile::Model &model) {
  auto agrees = [](const Value *value, const OcValueInfo &output) {
    return (output.form == OC_TENSOR || output.form == OC_ANY_RANK) &&
           output.type == value->type;
  };
  if (!std::ranges::equal(partition.outputs, model.outputs(), agrees))
    throw Error("the compiler and ONNX Runtime differ on an output's type");
}

void Provider::claim(const Division &division, const Partition &partition,
                     const onnx_compile::Model &model) {
  checkOutputs(partition, model);
  for (const Value *output : partition.outputs)
    compiled.insert_or_assign(output->name, model);
  std::vector<const OrtNode *> nodes;
  for (const Node *node : partition.nodes)
    nodes.push_back(node->source);
  // The library has the weights, so the host can free its own.
  OrtNodeFusionOptions fusion{.ort_version_supported = pluginApiVersion,
                              .drop_constant_initializers = true};
  Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(
      &division.claims, nodes.data(), nodes.size(), &fusion));
  log(ORT_LOGGING_LEVEL_INFO,
      std::format("takes {} of {} nodes, from '{}' to '{}'", nodes.size(),
                  division.graph.nodes.size(), partition.nodes.front()->name,
                  partition.nodes.back()->name));
}

OrtNodeComputeInfo *Provider::makeKernel(Ort::ConstNode fused) {
  hasFused = true;
  return new FusedKernel(compiled.at(fused.GetOutputs().at(0).GetName()), fused,
                         options.threads);
}

void Provider::log(OrtLoggingLevel level, const std::string &message,
                   std::source_location place) const {
  Ort::Status ignored(Ort::GetApi().Logger_LogMessage(
      &logger, level, ("onnx-compile " + message).c_str(), place.file_name(),
      int(place.line()), providerName));
}

} // namespace oc::provider
