// What the two ways through a packed forest cost, in cycles.

#pragma once

#include "dialects/nn/Ops.h"
#include "passes/target/Tuning.h"

namespace oc {

struct ForestCost {
  /// The rows of each table, and the op's attributes.
  struct Sizes {
    int64_t trees, columns, depth, searches, parities, splits, sets;
  };

  explicit ForestCost(const Sizes &sizes)
      : walkedRow(tuning::stepCycles * sizes.depth + sizes.columns +
                  tuning::leafCycles * sizes.trees),
        sievedRow(tuning::searchCycles * sizes.searches),
        sievedBlock(tuning::setCycles *
                        (sizes.splits + sizes.parities + 2 * sizes.sets) +
                    tuning::sievedTreeCycles * sizes.trees) {}
  explicit ForestCost(nn::PackedForestOp op)
      : ForestCost({rowsOf(op.getTrees()), rowsOf(op.getColumns()),
                    int64_t(op.getDepth()), rowsOf(op.getSearches()),
                    rowsOf(op.getParities()), rowsOf(op.getSplits()),
                    int64_t(op.getSets())}) {}

  /// The fewest rows that are sieved sooner than they are walked.
  int64_t leastSievedRows() const {
    return 1 + sievedBlock / std::max<int64_t>(walkedRow - sievedRow, 1);
  }

  int64_t walkedRow, sievedRow, sievedBlock;

private:
  static int64_t rowsOf(nn::Tensor table) { return table.type().getDimSize(0); }
};

} // namespace oc
