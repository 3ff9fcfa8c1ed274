// The recurrence of linear attention. Each head's state is a matrix from keys
// to values. A token decays it, adds its own key and value, and then reads it
// with its queries.

#pragma once

#include "frontend/graph/Node.h"

namespace oc::frontend {

/// The terms that a node's `update_rule` has.
struct UpdateRule {
  explicit UpdateRule(Node &node);
  /// Says which inputs the rule takes.
  [[noreturn]] void refuseInputs() const;

  StringRef name;
  bool decays, corrects;
};

/// Each tensor starts with the axes `[batch, heads, tokens]`.
struct LinearTokens {
  /// Those in a range of one of the three axes.
  LinearTokens slice(GraphBuilder &b, int64_t axis, const Dim &first,
                     const Dim &count) const;
  Dim count() const { return key.size(2); }
  Shape stateShape() const {
    return {key.size(0), key.size(1), key.size(3), value.size(3)};
  }
  /// Those that are not null.
  SmallVector<Tensor *> tensors();

  /// It ends in `[queries, depth]`, for the queries that share a head.
  Tensor query;
  /// They end in `[depth]` and `[width]`.
  Tensor key, value;
  /// A logarithm that ends in `[depth]` or `[1]`, or null.
  Tensor decay;
  /// It ends in `[1]`. If it is not null, a token adds that share of what its
  /// value differs from the one that the state has for its key.
  Tensor rate;
};

struct LinearResults {
  /// `[batch, tokens, heads, queries, width]`, and not yet scaled.
  Tensor output;
  /// `[batch, heads, depth, width]`
  Tensor state;
};

LinearResults attendLinearly(GraphBuilder &b, const LinearTokens &tokens,
                             Tensor state);

/// The state after each token, and the value that each adds under its key. They
/// start with the axes `[tokens, batch, heads]`.
struct LinearTrace {
  LinearResults results;
  Tensor states, additions;
};

LinearTrace traceLinearly(GraphBuilder &b, const LinearTokens &tokens,
                          Tensor state, bool keepsStates);

/// `y` times the node's `scale`, which by default goes by the keys' `depth`.
Tensor scaleLinearOutput(Node &node, GraphBuilder &b, Tensor y,
                         const Dim &depth);

} // namespace oc::frontend
