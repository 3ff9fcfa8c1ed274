// A product with so few columns that they would leave most of a vector empty.
// Vectors run along the depth instead, and each sum's lanes are added at the
// end.

#include "passes/codegen/matmul/LongSums.h"
#include "passes/codegen/matmul/MatMul.h"
#include "passes/codegen/matmul/MatMulOperands.h"

namespace oc::codegen {

using namespace nn;

/// The sums for `height` rows from `firstRow` on, in row-major order. Rows past
/// the last one repeat it.
static SmallVector<Lanes> computeDots(KernelEmitter &kernel,
                                      MatMulOperands &factors, const Dim &batch,
                                      const Dim &firstRow, int64_t height) {
  IndexSpace &space = kernel.space;
  int64_t columns = factors.columns.getOffset();
  SmallVector<Lanes> sums(height * columns,
                          splat(Lanes::of(kernel.code, factors.sumType, 0)));
  Index rows;
  for (int64_t row = 0; row < height; ++row)
    rows.push_back(
        space.pin(min(firstRow + row, factors.rows - 1), factors.rows));
  LongSums longSums(kernel, factors.sumType, std::ssize(sums),
                    product(factors.depth), kernel.code.lanes);
  space.loops(
      ArrayRef(factors.depth).drop_back(), sums, [&](const Index &outer) {
        auto readers = llvm::map_to_vector(rows, [&](const Dim &row) {
          return factors.readRow(batch, row, outer);
        });
        auto addTerms = [&](const Dim &k, Mask mask) {
          auto masked = [&](Lanes x) { return mask ? select(mask, x, 0) : x; };
          SmallVector<Lanes> weights;
          for (int64_t column = 0; column < columns; ++column)
            weights.push_back(
                masked(factors.readRight(batch, join(outer, k), column, mask)));
          Lanes *sum = sums.begin();
          for (const MatMulOperands::RowReader &reader : readers) {
            Lanes x = masked(reader(k, mask));
            for (Lanes weight : weights) {
              *sum = multiplyAdd(x, weight, *sum);
              ++sum;
            }
          }
          // Once the loop is unrolled, LLVM would do all loads first, and
          // spill.
          kernel.code.keepOrder();
        };
        longSums.add(
            sums, 0, linearize(join(outer, Dim(0)), factors.depth),
            factors.depth.back(), [&](const Dim &first, const Dim &count) {
              space.vectorLoop(count, sums, [&](const Dim &k, Mask mask) {
                addTerms(first + k, mask);
              });
            });
      });
  longSums.finish(sums, 0);
  for (Lanes &sum : sums)
    sum = combineLanes(sum, std::plus());
  return sums;
}

void emitNarrowMatMul(KernelEmitter &kernel) {
  std::unique_ptr<MatMulOperands> operands = MatMulOperands::of(kernel);
  MatMulOperands &factors = *operands;
  IndexSpace &space = kernel.space;
  int64_t columns = factors.columns.getOffset();
  int64_t height = kernel.schedule.getRows(),
          taskRows = height * kernel.schedule.getGrain();
  Buffer sums = kernel.allocateScratch(factors.sumType, taskRows * columns);
  Shape tasks{factors.batches, ceilDiv(factors.rows, taskRows)};
  Dim work = factors.batches * factors.rows * columns *
             (floorDiv(product(factors.depth), kernel.code.lanes) + 8);
  kernel.forEachTask(product(tasks), work, [&](const Dim &task) {
    Index place = delinearize(task, tasks);
    Dim firstRow = place[1] * taskRows;
    Dim count = space.pin(min(factors.rows - firstRow, taskRows), taskRows + 1);
    space.loop(ceilDiv(count, height), {}, [&](const Dim &tile) {
      for (auto [i, sum] : llvm::enumerate(computeDots(
               kernel, factors, place[0], firstRow + tile * height, height)))
        sums.store(tile * height * columns + static_cast<int64_t>(i), sum);
    });
    space.loops({count, columns}, {}, [&](const Index &i) {
      factors.finish(place[0], space.pin(firstRow + i[0], factors.rows), i[1],
                     sums.load(i[0] * columns + i[1]), {});
    });
  });
}

} // namespace oc::codegen
