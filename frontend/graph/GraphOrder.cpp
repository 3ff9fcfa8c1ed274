#include "frontend/graph/GraphOrder.h"

#include "frontend/Refusal.h"

#include "onnx/onnx_pb.h"
#include "llvm/ADT/StringMap.h"

namespace oc::frontend {

std::string nodeName(const onnx::NodeProto &node) {
  return node.name().empty() && node.output_size() ? node.output(0)
                                                   : node.name();
}

llvm::StringSet<> initializerNames(const onnx::GraphProto &graph) {
  llvm::StringSet<> names;
  for (const onnx::TensorProto &initializer : graph.initializer())
    names.insert(initializer.name());
  for (const onnx::SparseTensorProto &initializer : graph.sparse_initializer())
    names.insert(initializer.values().name());
  return names;
}

/// Stands for the graph itself as the source of its inputs and initializers.
constexpr int fromGraph = -1;

llvm::StringMap<int> findProducers(const onnx::GraphProto &graph) {
  llvm::StringMap<int> producers;
  for (const onnx::ValueInfoProto &input : graph.input())
    producers[input.name()] = fromGraph;
  for (const auto &initializer : initializerNames(graph))
    producers[initializer.getKey()] = fromGraph;
  for (auto [number, node] : llvm::enumerate(graph.node()))
    for (const std::string &output : node.output())
      if (!output.empty() && !producers.try_emplace(output, number).second)
        refuse("node '{0}' ({1}) defines '{2}' a second time", nodeName(node),
               node.op_type(), output);
  return producers;
}

SmallVector<StringRef> namesRead(const onnx::NodeProto &node) {
  auto names = llvm::to_vector_of<StringRef>(node.input());
  for (const onnx::AttributeProto &attribute : node.attribute()) {
    if (!attribute.has_g())
      continue;
    llvm::StringMap<int> own = findProducers(attribute.g());
    SmallVector<StringRef> inner;
    for (const onnx::NodeProto &nested : attribute.g().node())
      inner.append(namesRead(nested));
    for (const onnx::ValueInfoProto &output : attribute.g().output())
      inner.push_back(output.name());
    llvm::copy_if(inner, std::back_inserter(names),
                  [&](StringRef name) { return !own.contains(name); });
  }
  return names;
}

SmallVector<const onnx::NodeProto *> sortNodes(const onnx::GraphProto &graph,
                                               bool isNested) {
  llvm::StringMap<int> producers = findProducers(graph);
  for (const onnx::ValueInfoProto &output : graph.output())
    if (!isNested && !output.name().empty() &&
        !producers.contains(output.name()))
      refuse("nothing defines output '{0}'", output.name());
  enum class State : uint8_t { New, Open, Done };
  std::vector<State> states(graph.node_size(), State::New);
  SmallVector<const onnx::NodeProto *> sorted;

  // A depth-first search with its own stack, as graphs can be very deep.
  struct Visit {
    int node;
    SmallVector<StringRef> inputs;
    size_t nextInput = 0;
  };
  std::vector<Visit> stack;
  auto open = [&](int node) {
    if (states[node] != State::New)
      return;
    states[node] = State::Open;
    stack.push_back({node, namesRead(graph.node(node))});
  };
  for (int root = 0; root < graph.node_size(); ++root) {
    for (open(root); !stack.empty();) {
      const onnx::NodeProto &node = graph.node(stack.back().node);
      if (stack.back().nextInput == stack.back().inputs.size()) {
        states[stack.back().node] = State::Done;
        stack.pop_back();
        sorted.push_back(&node);
        continue;
      }
      StringRef input = stack.back().inputs[stack.back().nextInput++];
      auto producer = producers.find(input);
      if (input.empty() || (isNested && producer == producers.end()))
        continue;
      if (producer == producers.end())
        refuse("node '{0}' ({1}) reads '{2}', which nothing defines",
               nodeName(node), node.op_type(), input);
      if (producer->second == fromGraph)
        continue;
      if (states[producer->second] == State::Open)
        refuse("node '{0}' ({1}) is in a cycle through '{2}'", nodeName(node),
               node.op_type(), input);
      open(producer->second);
    }
  }
  return sorted;
}

} // namespace oc::frontend
