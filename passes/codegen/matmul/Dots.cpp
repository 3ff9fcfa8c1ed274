#include "passes/codegen/matmul/Dots.h"

#include "passes/codegen/matmul/LongSums.h"

namespace oc::codegen {

using namespace nn;

SmallVector<Lanes> computeDots(KernelEmitter &kernel, MatMulOperands &factors,
                               const Dim &batch, const Dim &firstRow,
                               int64_t height, int64_t columns,
                               ColumnReader readRight) {
  IndexSpace &space = kernel.space;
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
            weights.push_back(masked(readRight(join(outer, k), column, mask)));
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

} // namespace oc::codegen
