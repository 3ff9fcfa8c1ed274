// The parts that the attention operators share. They spell attention out, and
// a pass turns that into one op wherever nothing else needs the scores.

#pragma once

#include "frontend/graph/Node.h"

namespace oc::frontend {

/// `[batch, sequence, heads * size]` as `[batch, heads, sequence, size]`.
Tensor splitHeads(GraphBuilder &b, Tensor x, int64_t heads);
Tensor mergeHeads(GraphBuilder &b, Tensor x);

/// Appends `fresh` to `past`, which may be null, along the sequence axis.
Tensor appendToPast(GraphBuilder &b, Tensor past, Tensor fresh);

/// The input of that number and the next, which are both null or both given.
std::array<Tensor, 2> pastInputs(Node &node, size_t number);

/// How many pairs of each head of `x` the node's `rotary_embedding_dim`
/// rotates.
Dim rotatedPairs(Node &node, GraphBuilder &b, Tensor x);

/// Rotates the pairs in the first elements of each head of `[batch, heads,
/// sequence, size]`. The cosines and sines are `[batch or 1, sequence, pairs]`.
Tensor rotate(GraphBuilder &b, Tensor x, Tensor cosines, Tensor sines,
              bool isInterleaved);
/// The same with the rows of two tables at `positions`, `[batch or 1,
/// sequence]`.
Tensor rotateAt(GraphBuilder &b, Tensor x, Tensor positions, Tensor cosines,
                Tensor sines, bool isInterleaved);

/// Which keys each query of `[batch, heads, queries, keys]` attends to.
class AttentionBias {
public:
  AttentionBias(GraphBuilder &b, Tensor query, Tensor key);

  void add(Tensor bias);
  /// Adds `penalty` where the boolean `isAllowed` is false.
  void allowOnly(Tensor isAllowed, double penalty = -HUGE_VAL);
  /// True for a query whose every key has a bias of at most `masked`.
  Tensor isBlind(double masked);
  /// The positions along each of the last two axes.
  Tensor queries() { return b.alongAxis(b.iota(shape[2]), 0, 2); }
  Tensor keys() { return b.iota(shape[3]); }

  /// It broadcasts onto `shape`, and is null if nothing has been added.
  Tensor sum;
  const Shape shape;

private:
  GraphBuilder &b;
  Type type;
};

/// The tensors on the way to a result, in the type that they are computed in.
struct Attended {
  Tensor scores, cappedScores, biasedScores, weights, output;
};

/// All three have heads on axis 1, and a run of query heads may share one of
/// the others. Without a `scale` it is one over the root of the heads' size.
Attended attend(GraphBuilder &b, Tensor query, Tensor key, Tensor value,
                const AttentionBias &bias, std::optional<double> scale,
                double softcap = 0);

} // namespace oc::frontend
