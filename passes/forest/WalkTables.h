// The tables with which trees are walked, as `ForestTables.h` specifies them.

#pragma once

#include "passes/forest/Trees.h"

namespace oc {

struct WalkTables {
  /// Leaves are numbered through all `trees`. `input` is the features' type.
  WalkTables(ArrayRef<Tree> trees, Type input);

  /// The width of a number in `steps`.
  unsigned bits = 0;
  std::vector<int64_t> rootSteps, columns, steps;
  /// The number of columns that have categories.
  int64_t categories = 0;
  /// About how many steps a row takes through all trees.
  int64_t depth = 0;
};

} // namespace oc
