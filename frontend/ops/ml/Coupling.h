// From one-against-one classifiers to classes: by votes, or as probabilities.

#pragma once

#include "frontend/builder/GraphBuilder.h"

namespace oc::frontend {

/// The pairs of classes `i < j`, in lexicographic order.
class ClassPairs {
public:
  ClassPairs(GraphBuilder &b, int64_t classes) : b(b), classes(classes) {}

  int64_t size() const { return classes * (classes - 1) / 2; }

  /// `firstWins` is `[rows, pairs]` of booleans. The result is `[rows,
  /// classes]`, and counts the pairs that each class wins.
  Tensor countVotes(Tensor firstWins);

  /// `chances` is `[rows, pairs]`, with the probability of each pair's first
  /// class, given that it is one of the two. The result is `[rows, classes]`.
  Tensor couple(Tensor chances);

private:
  /// From `[rows, pairs]` to `[classes, classes, rows]`, with a pair on both
  /// sides of the diagonal, and any pair on it.
  Tensor spread(Tensor perPair);
  /// The number of each class along one of those three axes.
  Tensor classesAlong(int64_t axis) {
    return b.alongAxis(b.iota(classes), axis, 3);
  }

  GraphBuilder &b;
  int64_t classes;
};

} // namespace oc::frontend
