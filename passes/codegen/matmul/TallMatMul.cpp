#include "passes/codegen/matmul/TallMatMul.h"

#include "passes/codegen/matmul/Dots.h"
#include "passes/codegen/matmul/RegisterTile.h"
#include "passes/schedule/AccessAnalysis.h"
#include "passes/target/Tuning.h"

namespace oc::codegen {

using namespace nn;

constexpr int64_t tileRows = tuning::maxDotRows;

TallMatMul::TallMatMul(KernelEmitter &kernel, MatMulOperands &factors)
    : kernel(kernel), space(kernel.space), factors(factors),
      tiles(ceilDiv(factors.rows, tileRows)) {
  if (!isa<MatMulOp>(kernel.op.getAnchor()) || factors.columns.isConstant() ||
      factors.inWords || kernel.code.lanes == 1)
    return;
  int64_t most = kernel.schedule.getVectors() / 2 * kernel.code.lanes;
  if (isContiguousAlong(factors.left, factors.left.rank() - 1) &&
      !factors.packed)
    takesDots = isLess(factors.columns, kernel.code.lanes / 2 + 1) *
                isLess(tuning::minDotVectors * kernel.code.lanes - 1,
                       factors.depth.back());
  takesTiles = (1 - takesDots) * isLess(factors.columns, most + 1) *
               isLess(kernel.schedule.getRows(), factors.rows) *
               isLess(factors.depth.back(), tuning::longSumLength + 1);
}

void TallMatMul::stage(const Buffer &staged, const Dim &batch) {
  Dim depth = factors.depth.back();
  int64_t lanes = kernel.code.lanes;
  space.loops(
      {ceilDiv(factors.columns, lanes), depth}, {}, [&](const Index &i) {
        Dim column = i[0] * lanes + space.lane();
        staged.store((i[0] * depth + i[1]) * lanes + space.lane(),
                     factors.readRight(batch, i[1], column,
                                       space.below(column, factors.columns)));
      });
}

void TallMatMul::emitTile(const Dim &batch, const Dim &first) {
  int64_t lanes = kernel.code.lanes;
  Dim depth = factors.depth.back(), vectors = ceilDiv(factors.columns, lanes);
  Buffer staged = kernel.allocateScratch(factors.sumType,
                                         takesTiles * vectors * depth * lanes),
         sums = kernel.allocateScratch(factors.sumType, tileRows * lanes);
  kernel.whenChanged(batch, [&] { stage(staged, batch); });
  // Rows past the last one repeat it.
  auto readers = llvm::map_to_vector(llvm::seq(tileRows), [&](int64_t row) {
    return factors.readRow(
        batch, space.pin(min(first + row, factors.rows - 1), factors.rows), {});
  });
  space.loop(vectors, {}, [&](const Dim &vector) {
    RegisterTile tile(space, {tileRows, 1}, factors.sumType);
    tile.loops(depth, [&](const Index &k) {
      tile.accumulate([&](int64_t row) { return readers[row](k[0], {}); },
                      [&](int64_t) {
                        return Prepared{staged.load(
                            (vector * depth + k[0]) * lanes + space.lane())};
                      });
    });
    tile.store(sums, 0, lanes);
    Dim column = vector * lanes + space.lane();
    space.loop(min(factors.rows - first, tileRows), {}, [&](const Dim &row) {
      factors.finish(batch, space.pin(first + row, factors.rows), column,
                     sums.load(row * lanes + space.lane()),
                     space.below(column, factors.columns));
    });
  });
}

void TallMatMul::emitDots(const Dim &batch, const Dim &first) {
  Dim depth = factors.depth.back();
  Buffer staged = kernel.allocateScratch(factors.sumType,
                                         takesDots * factors.columns * depth),
         sums = kernel.allocateScratch(factors.sumType, tileRows);
  kernel.whenChanged(batch, [&] {
    space.loop(factors.columns, {}, [&](const Dim &column) {
      space.vectorLoop(depth, {}, [&](const Dim &k, Mask mask) {
        staged.store(column * depth + k,
                     factors.readRight(batch, k, column, mask), mask);
      });
    });
  });
  space.loop(factors.columns, {}, [&](const Dim &column) {
    auto read = [&](const Index &step, int64_t, Mask mask) {
      return staged.load(column * depth + step.front(), mask);
    };
    for (auto [row, sum] : llvm::enumerate(
             computeDots(kernel, factors, batch, first, tileRows, 1, read)))
      sums.store(int64_t(row), sum);
    space.loop(min(factors.rows - first, tileRows), {}, [&](const Dim &row) {
      factors.finish(batch, space.pin(first + row, factors.rows), column,
                     sums.load(row), {});
    });
  });
}

void TallMatMul::emitTask(const Dim &task) {
  Index place = delinearize(task, {factors.batches, tiles});
  Dim batch = space.pin(place[0], factors.batches),
      first = space.pin(place[1], tiles) * tileRows;
  space.when(takesTiles, {}, [&] { emitTile(batch, first); });
  space.when(takesDots, {}, [&] { emitDots(batch, first); });
}

} // namespace oc::codegen
