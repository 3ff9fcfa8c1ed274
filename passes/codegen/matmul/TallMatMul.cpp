#include "passes/codegen/matmul/TallMatMul.h"

#include "passes/codegen/matmul/RegisterTile.h"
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
  suits = isLess(factors.columns, most + 1) *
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

void TallMatMul::emitTask(const Dim &task) {
  int64_t lanes = kernel.code.lanes;
  Dim depth = factors.depth.back(), vectors = ceilDiv(factors.columns, lanes);
  Buffer staged = kernel.allocateScratch(factors.sumType,
                                         suits * vectors * depth * lanes),
         sums = kernel.allocateScratch(factors.sumType, tileRows * lanes);
  Index place = delinearize(task, {factors.batches, tiles});
  Dim batch = space.pin(place[0], factors.batches),
      first = space.pin(place[1], tiles) * tileRows;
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

} // namespace oc::codegen
