// The values of a feature that take one side of a branch, as a set of the keys
// that `nn.forest` compares.

#pragma once

#include "frontend/ops/ml/Ensemble.h"

namespace oc::frontend {

class KeySet {
public:
  /// `input` is f32 or f64.
  explicit KeySet(Type input) : input(input) {}

  /// Adds the keys that go to `side`, which is 1 for true.
  void add(const Ensemble::Branch &branch, int side);
  /// Appends increasing bounds, and returns whether the set has the keys that
  /// are above an odd number of those (1) or an even number (0).
  int appendBounds(std::vector<int64_t> &bounds);

private:
  /// The keys above `first`, up to and including `second`.
  using Interval = std::pair<int64_t, int64_t>;

  /// The keys that equal `threshold`, or the empty interval at which it lies.
  Interval locate(double threshold) const;
  SmallVector<Interval, 3> findTrueKeys(const Ensemble::Branch &branch) const;

  Type input;
  SmallVector<Interval, 3> intervals;
};

} // namespace oc::frontend
