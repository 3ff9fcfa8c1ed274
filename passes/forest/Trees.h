// The parts of a forest that each root reaches, in the order of the tables.

#pragma once

#include "dialects/nn/Forest.h"

namespace oc {

struct Tree {
  struct Split {
    int32_t feature;
    /// There is at least one.
    ArrayRef<int64_t> bounds;
    /// A later split, or a flipped position in `leaves`.
    std::array<int32_t, 2> children;
  };

  /// The first is the root. Without any, the one leaf is.
  std::vector<Split> splits;
  /// The forest's numbers for them, from left to right. One that two splits
  /// lead to is here twice.
  std::vector<int32_t> leaves;
  /// True if two ways lead to one split.
  bool hasJoins = false;
};

/// The trees refer to `forest`.
std::vector<Tree> listTrees(const nn::Forest &forest);

} // namespace oc
