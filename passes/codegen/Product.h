// The loops around register tiles, for anything that is a batch of matrix
// products once its indices are mapped.

#pragma once

#include "passes/codegen/Kernel.h"
#include "passes/codegen/RegisterTile.h"

namespace oc::codegen {

class Product {
public:
  virtual ~Product() = default;

  void emit();

protected:
  explicit Product(Kernel &kernel, Tensor right)
      : kernel(kernel), space(kernel.space), right(right) {}

  /// Gives the left operand's element for a position on the last summed axis.
  using RowReader = std::function<Number(Dim)>;

  /// Prepares to read one row, at a position on all other summed axes.
  virtual RowReader readRow(const Dim &batch, const Dim &row,
                            ArrayRef<Dim> outerDepth) = 0;
  virtual Index rightIndex(const Dim &batch, ArrayRef<Dim> depth,
                           const Dim &column) = 0;
  virtual Index resultIndex(const Dim &batch, const Dim &row,
                            const Dim &column) = 0;

  Kernel &kernel;
  IndexSpace &space;
  Tensor right;
  Dim batches, rows, columns;
  /// The axes that are summed over.
  Shape depth;

private:
  /// Where a tile is.
  struct Place {
    Dim batch, firstRow, firstVector;
    /// The part of the depth, and the tile's number among those that share it.
    Dim pass, turn;
  };

  void plan();
  void emitTask(const Dim &batch, const Dim &columnBlock, const Dim &firstTile,
                const Dim &firstTurn);
  void accumulate(RegisterTile &tile, const Place &place);
  Dim upcomingWeights(const Place &place);
  void finishRows(const Place &place, const Dim &count, const Dim &offset);

  TileShape shape{};
  /// The view of packed weights that `right` is, if it is one.
  nn::UnpackOp packed;
  /// The depth is summed in this many passes, each over a part of one axis.
  int64_t passes = 1;
  size_t splitAxis = 0;
  Shape passDepth;
  int64_t tilesPerTask = 1, tasksPerBlock = 1;
  Buffer sums;
};

} // namespace oc::codegen
