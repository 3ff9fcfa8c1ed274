// Attention in which a run of query heads shares one head of keys and values.

#pragma once

#include "dialects/nn/AttentionParts.h"
#include "frontend/graph/Node.h"

namespace oc::frontend {

/// The node's query, key and value as `[batch, heads, tokens, size]`. They are
/// its first three inputs, or all in the first.
std::array<Tensor, 3> readGroupedHeads(Node &node, GraphBuilder &b);

/// Rotates both as the node says, by the tables in the input of that number and
/// the next. `positions` gives `[batch, queries]`.
void rotateIfAsked(Node &node, GraphBuilder &b, Tensor &query, Tensor &key,
                   size_t tables, function_ref<Tensor()> positions);

/// Some keys and values, and those that each query sees of them.
struct KeyRun {
  Tensor key, value;
  /// `[batch, queries]`
  Tensor firsts, ends;
  /// Null, or it broadcasts onto `[batch, heads, queries, keys]`.
  Tensor bias;
  /// About how many keys all queries see together.
  Dim span;
};

/// The queries of the heads that share keys are the rows of one matrix.
class GroupedQueries {
public:
  /// The keys are in multiples of `keyScale`, unless that is null.
  GroupedQueries(Node &node, GraphBuilder &b, Tensor query, const Dim &keyHeads,
                 double cap = 0, Tensor keyScale = {});

  /// Attends to all runs together. `sinks` is null or has a score for each
  /// head. The results are grouped.
  nn::JoinedParts attend(ArrayRef<KeyRun> runs, Tensor sinks = {});
  /// The grouped scores of a run, or with `joined` its weights. They are zero
  /// for the keys that a query does not see.
  Tensor score(const KeyRun &run, const nn::JoinedParts *joined);
  /// A grouped tensor as `[batch, heads, queries, size]`.
  Tensor ungroup(Tensor x);

private:
  Tensor group(Tensor x, ArrayRef<Dim> inner = {});
  nn::AttentionOperands operandsFor(const KeyRun &run);

  GraphBuilder &b;
  Shape queries, rows;
  Tensor query;
  double scale = 1, cap;
};

} // namespace oc::frontend
