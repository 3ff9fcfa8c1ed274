// Makes `Cpu::bytePairDot` exact for any weights. It saturates only where a
// large pair of weights meets a large pair of inputs, which in most models is
// rare. So a tile takes all its steps with it, then finds the few at risk and
// adds what they lost.

#pragma once

#include "passes/codegen/matmul/MatMulOperands.h"
#include "passes/codegen/matmul/RegisterTile.h"

namespace oc::codegen {

class SaturationRepair {
public:
  /// The words of a vector of the slab of weights, at a step along `depth`.
  using Weights = function_ref<Lanes(const Index &step, int64_t vector)>;
  /// A tile's rows, at a position on the outer axes of `depth`. They count
  /// along its last axis from the start of the slab.
  using Rows = SmallVector<MatMulOperands::RowReader>;

  /// `depth` is static, and its last axis at least a vector long.
  SaturationRepair(KernelEmitter &kernel, ArrayRef<Dim> depth, TileShape shape);

  /// Notes the steps with large weights, for the other functions.
  void survey(Weights weights);
  /// True if this tile would spend less on repairs than the quick steps save.
  Lanes isRare(function_ref<Rows(const Index &outer)> readRows);
  /// Adds what the tile's steps at `outer` lost.
  void repair(RegisterTile &tile, const Index &outer, const Rows &rows,
              Weights weights);

private:
  Dim startOf(const Dim &block) const;
  Dim slotOf(const Index &outer, const Dim &block) const;
  /// A bit for each of the block's steps that may saturate.
  Lanes findRisks(const Index &outer, const Dim &block, const Rows &rows);

  IndexSpace &space;
  Shape outerDepth;
  /// The last axis has `steps`, in `blocks` of one `blockLength`. The last
  /// block may overlap the one before it, which then keeps the shared steps.
  int64_t steps, blockLength, blocks;
  int64_t vectors;
  /// For each block, a bit for each step.
  Buffer largeWeights;
  /// The tile's, while it is repaired.
  Buffer sums;
};

} // namespace oc::codegen
