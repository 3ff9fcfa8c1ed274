// Finds leaves by walking, as `ForestTables.h` describes.

#pragma once

#include "passes/codegen/forest/ForestBlock.h"

namespace oc::codegen {

/// The schedule's `rows` walks run side by side: those of as many rows through
/// one tree, or for the rows that are left, those of one row through as many
/// trees.
class Walker {
public:
  explicit Walker(ForestBlock &block);

  /// Adds the leaves of all trees to the block's totals.
  void emit();

private:
  /// A row counts from the first that has keys.
  struct Walk {
    Dim row, tree;
  };

  Lanes categoryOf(Lanes x, Lanes form);
  /// Fills a row's columns from a row of the block. Each vector that it stores
  /// may reach into the columns that come next.
  void storeKeys(const Dim &row, const Dim &source);
  /// 1 if a step is for a set of categories that has `key`, and else 0.
  Lanes isInSet(Lanes column, Lanes key, Lanes bound);
  /// Adds each walk's leaf, in their order. Row `first` of the block is the
  /// first that has keys.
  void walk(ArrayRef<Walk> walks, const Dim &first);
  /// Asks for one of `shares` equal parts of a tree's steps and values.
  void prefetch(const Dim &tree, const Dim &share, const Dim &shares);
  void walkRows(const Dim &first, const Dim &count);

  ForestBlock &block;
  IndexSpace &space;
  FunctionBuilder &code;
  const ForestTable columns, steps;
  /// The columns that have categories, and all with the one of zeros.
  const int64_t categories, pitch;
  const int64_t together;
  Type word;
  Buffer keys;
};

} // namespace oc::codegen
