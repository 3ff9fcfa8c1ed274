// The tables with which rows are sieved, as `ForestTables.h` specifies them.

#pragma once

#include "passes/forest/Trees.h"

namespace oc {

struct SieveTables {
  /// Nothing if a tree has joins, or if the sets would be too many. `input` is
  /// the features' type.
  static std::optional<SieveTables> make(ArrayRef<Tree> trees, Type input);

  std::vector<int64_t> searches, cuts, parities, splits;
  int64_t sets = 0;
};

} // namespace oc
