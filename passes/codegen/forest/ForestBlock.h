// A block of rows on its way through a packed forest: what the walks and the
// sieve both read, and the totals that both add to.

#pragma once

#include "dialects/nn/ForestTables.h"
#include "passes/codegen/elements/KernelEmitter.h"

namespace oc::codegen {

/// The integer by which `nn.forest` compares a float.
Lanes keyOf(Lanes x);

/// One of the op's tables of integers.
class ForestTable {
public:
  ForestTable(KernelEmitter &kernel, Tensor table);

  /// An element that is below `limit`.
  Dim at(const Dim &row, int64_t field, const Dim &limit) const;

  const Buffer &buffer;
  const int64_t rows, fields;

private:
  IndexSpace &space;
};

class ForestBlock {
public:
  /// A block has at most `capacity` rows. With `isByTarget`, the totals of one
  /// target are adjacent, and there is room for all those rows.
  ForestBlock(KernelEmitter &kernel, nn::PackedForestOp op, int64_t capacity,
              bool isByTarget);

  /// Starts on `size` rows of the input, from `start` on.
  void begin(const Dim &start, const Dim &size);
  /// Takes the totals through the epilogue.
  void finish();

  /// Elements of a row of the block. `features` may differ by lane.
  Lanes readFeatures(const Dim &row, Lanes features, Mask mask);
  /// The first target of a tree's leaves, unless each leaf has its own.
  Dim startOf(const Dim &tree) const;
  /// Combines a leaf's values with the totals of a row.
  void addLeaf(const Dim &row, const Dim &leaf, const Dim &treeStart);
  /// Combines `value` with one total, or with those of adjacent rows.
  void add(const Dim &row, const Dim &target, Lanes value);

  KernelEmitter &kernel;
  nn::PackedForestOp op;
  const ForestTable trees;
  const Buffer &values;
  const int64_t leafCount;
  /// The rows in the block.
  Dim count;

private:
  Dim offsetOf(const Dim &row, const Dim &target) const {
    return isByTarget ? target * capacity + row : row * targets + target;
  }

  IndexSpace &space;
  const ForestTable starts;
  const int64_t capacity, targets, width;
  const bool isByTarget;
  Buffer totals;
  Dim first;
};

} // namespace oc::codegen
