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

  void storeKeys(const Dim &row, const Dim &source);
  /// Adds each walk's leaf, in their order. Row `first` of the block is the
  /// first that has keys.
  void walk(ArrayRef<Walk> walks, const Dim &first);
  void walkRows(const Dim &first, const Dim &count);

  ForestBlock &block;
  IndexSpace &space;
  FunctionBuilder &code;
  const ForestTable columns, steps;
  /// The keys of a row, with the column of zeros and room for a whole vector.
  const int64_t pitch;
  const int64_t together;
  Type word;
  Buffer keys;
};

} // namespace oc::codegen
