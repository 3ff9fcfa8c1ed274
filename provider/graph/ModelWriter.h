// Writes a partition as an ONNX model.

#pragma once

#include "provider/graph/Partitions.h"

namespace oc::provider {

struct WrittenModel {
  static constexpr std::string_view dataFile = "weights";

  std::string proto;
  /// The pieces of its external data. They are the host's own tensors, and last
  /// as long as its graph.
  std::vector<std::string_view> data;
};

/// The same partition gives the same bytes in every session.
WrittenModel writeModel(const Dataflow &graph, const Partition &partition,
                        bool namesSizes);

} // namespace oc::provider
