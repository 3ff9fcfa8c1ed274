// One of the host's graphs, as nodes and values that point to each other.

#pragma once

#include "provider/Host.h"

#include <deque>
#include <optional>

namespace oc::provider {

struct Node;
using NodeList = std::vector<const Node *>;

struct Value {
  Ort::ConstValueInfo source;
  std::string name;
  /// Nothing unless it is a tensor whose elements the host and a model store
  /// alike, which they do not for strings and types of fewer than 8 bits.
  std::optional<OcType> type;
  bool hasRank;
  /// An initializer that no call can replace.
  bool isConstant;
  bool isGraphOutput;
  /// Null for what comes from outside the graph, and for an initializer.
  const Node *writer = nullptr;
  NodeList readers;
};

struct Node {
  Ort::ConstNode source;
  /// Its place in `Dataflow::nodes`.
  size_t number;
  std::string name;
  /// Its inputs, and then the values that its graphs take from outside.
  std::vector<const Value *> reads;
  size_t inputCount;
  std::vector<const Value *> writes;
};

/// It is valid for as long as the host's graph is.
struct Dataflow {
  explicit Dataflow(Ort::ConstGraph source);
  Dataflow(const Dataflow &) = delete;

  Ort::ConstGraph source;
  /// Each comes after those that it reads from.
  std::deque<Node> nodes;
  std::unordered_map<std::string, Value> values;
};

/// Null unless the host knows `value` to be a tensor.
Ort::ConstTensorTypeAndShapeInfo tensorTypeOf(Ort::ConstValueInfo value);

} // namespace oc::provider
