// Every node gets a stage. In each stage the host's nodes run first and then
// one partition, so a stage ends only where the host reads a result of ours. No
// value flows to an earlier stage, which rules out cycles.

#include "provider/graph/Partitions.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_set>

namespace oc::provider {

namespace {
class Staging {
public:
  Staging(const Dataflow &graph, const NodeList &candidates);

  std::vector<Partition> finish();

private:
  struct Place {
    bool isOurs = false;
    /// It computes from constants alone, as a weight's DequantizeLinear does.
    bool isFixed = false;
    size_t stage = 0;
  };

  void leaveHostsWeights();
  void assignStages();
  void sinkWeights();
  bool leaveMisfits();
  bool canReceive(const Node &node, const Value &value) const;
  bool leavesItsPartition(const Value &value) const;
  bool areTogether(const Node &node, const Node *other) const;
  void findEdge(Partition &partition) const;

  Place &at(const Node *node) { return places[node->number]; }
  const Place &at(const Node *node) const { return places[node->number]; }

  const Dataflow &graph;
  std::vector<Place> places;
};
} // namespace

Staging::Staging(const Dataflow &graph, const NodeList &candidates)
    : graph(graph), places(graph.nodes.size()) {
  for (const Node *node : candidates)
    at(node).isOurs = true;
  for (const Node &node : graph.nodes)
    at(&node).isFixed = std::ranges::all_of(node.reads, [&](const Value *x) {
      return x->writer ? at(x->writer).isFixed : x->isConstant;
    });
  do {
    leaveHostsWeights();
    assignStages();
    sinkWeights();
  } while (leaveMisfits());
}

/// The host can fold or fuse what prepares its own nodes' weights.
void Staging::leaveHostsWeights() {
  for (const Node &node : graph.nodes | std::views::reverse)
    if (at(&node).isFixed)
      for (const Value *value : node.writes)
        for (const Node *reader : value->readers)
          at(&node).isOurs &= at(reader).isOurs;
}

void Staging::assignStages() {
  for (const Node &node : graph.nodes) {
    Place &place = at(&node);
    place.stage = 0;
    for (const Value *value : node.reads) {
      if (!value->writer)
        continue;
      const Place &source = at(value->writer);
      place.stage = std::max(place.stage,
                             source.stage + (source.isOurs && !place.isOurs));
    }
  }
}

/// Weights are prepared with their first reader, whose compilation folds that.
void Staging::sinkWeights() {
  for (const Node &node : graph.nodes | std::views::reverse) {
    Place &place = at(&node);
    if (!place.isOurs || !place.isFixed)
      continue;
    size_t first = SIZE_MAX;
    for (const Value *value : node.writes)
      for (const Node *reader : value->readers)
        first = std::min(first, at(reader).stage);
    if (first != SIZE_MAX)
      place.stage = first;
  }
}

bool Staging::areTogether(const Node &node, const Node *other) const {
  return other && at(other).isOurs && at(other).stage == at(&node).stage;
}

bool Staging::leavesItsPartition(const Value &value) const {
  return value.isGraphOutput ||
         !std::ranges::all_of(value.readers, [&](const Node *reader) {
           return areTogether(*value.writer, reader);
         });
}

bool Staging::canReceive(const Node &node, const Value &value) const {
  if (value.isConstant || areTogether(node, value.writer))
    return true;
  auto hasItAsInput = [&](const Node *reader) {
    auto inputs = std::span(reader->reads).first(reader->inputCount);
    return areTogether(node, reader) && std::ranges::count(inputs, &value) > 0;
  };
  return value.type && value.hasRank &&
         (hostVersion >= since::captures ||
          std::ranges::any_of(value.readers, hasItAsInput));
}

/// Returns true if there were any, which moves the partitions' edges.
bool Staging::leaveMisfits() {
  bool hasLeft = false;
  for (const Node &node : graph.nodes) {
    auto canRead = [&](const Value *x) { return canReceive(node, *x); };
    auto canWrite = [&](const Value *x) {
      return x->type || !leavesItsPartition(*x);
    };
    if (at(&node).isOurs && !(std::ranges::all_of(node.reads, canRead) &&
                              std::ranges::all_of(node.writes, canWrite))) {
      at(&node).isOurs = false;
      hasLeft = true;
    }
  }
  return hasLeft;
}

void Staging::findEdge(Partition &partition) const {
  std::unordered_set<const Value *> seen;
  for (const Node *node : partition.nodes) {
    for (const Value *value : node->reads)
      if (!areTogether(*node, value->writer) && seen.insert(value).second)
        (value->isConstant ? partition.constants : partition.inputs)
            .push_back(value);
    for (const Value *value : node->writes)
      if (leavesItsPartition(*value))
        partition.outputs.push_back(value);
  }
}

std::vector<Partition> Staging::finish() {
  std::map<size_t, NodeList> byStage;
  for (const Node &node : graph.nodes)
    if (at(&node).isOurs)
      byStage[at(&node).stage].push_back(&node);
  std::vector<Partition> partitions;
  for (NodeList &nodes : byStage | std::views::values)
    findEdge(partitions.emplace_back(std::move(nodes)));
  return partitions;
}

std::vector<Partition> findPartitions(const Dataflow &graph,
                                      const NodeList &candidates) {
  return Staging(graph, candidates).finish();
}

} // namespace oc::provider
