#include "frontend/graph/OutputSelection.h"

#include "frontend/Refusal.h"
#include "frontend/graph/GraphOrder.h"

#include "onnx/onnx_pb.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

namespace oc::frontend {

void cutGraph(onnx::GraphProto &graph, ArrayRef<std::string> outputs) {
  llvm::StringMap<int> producers = findProducers(graph);
  llvm::StringSet<> needed;
  graph.mutable_value_info()->MergeFrom(graph.output());
  graph.clear_output();
  auto addOutput = [&](StringRef name) {
    if (!producers.contains(name))
      refuse("--outputs names '{0}', but the graph has no such tensor", name);
    if (needed.insert(name).second)
      graph.add_output()->set_name(name);
  };
  for (StringRef entry : outputs) {
    if (producers.contains(entry))
      addOutput(entry);
    else
      for (StringRef name : llvm::split(entry, ','))
        addOutput(producers.contains(name) ? name : name.trim());
  }

  auto isNeeded = [&](StringRef name) {
    return !name.empty() && needed.contains(name);
  };
  google::protobuf::RepeatedPtrField<onnx::NodeProto> kept;
  SmallVector<const onnx::NodeProto *> sorted =
      sortNodes(graph, /*isNested=*/false);
  for (const onnx::NodeProto *node : llvm::reverse(sorted)) {
    if (llvm::any_of(node->output(), isNeeded)) {
      needed.insert_range(namesRead(*node));
      *kept.Add() = *node;
    }
  }
  std::reverse(kept.pointer_begin(), kept.pointer_end());
  graph.mutable_node()->Swap(&kept);
  llvm::erase_if(*graph.mutable_input(),
                 [&](const onnx::ValueInfoProto &input) {
                   return !isNeeded(input.name());
                 });
}

} // namespace oc::frontend
