// Groups nodes into the largest sets that can each run as one call.

#pragma once

#include "provider/graph/Dataflow.h"

namespace oc::provider {

struct Partition {
  /// In the graph's order.
  NodeList nodes;
  /// What crosses its edge. Outputs have a type, and inputs a rank too.
  std::vector<const Value *> inputs, constants, outputs;
};

/// Divides `candidates`, less those for which a value would have to cross an
/// edge that it cannot. Fusing the partitions makes no cycle. Neither does
/// replacing one of them by the partitions of some of its nodes.
std::vector<Partition> findPartitions(const Dataflow &graph,
                                      const NodeList &candidates);

} // namespace oc::provider
