// A product with so few columns that they would leave most of a vector empty.
// Vectors run along the depth instead.

#include "passes/codegen/matmul/Dots.h"
#include "passes/codegen/matmul/MatMul.h"

namespace oc::codegen {

using namespace nn;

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
      auto readRight = [&](const Index &step, int64_t column, Mask mask) {
        return factors.readRight(place[0], step, column, mask);
      };
      for (auto [i, sum] : llvm::enumerate(
               computeDots(kernel, factors, place[0], firstRow + tile * height,
                           height, columns, readRight)))
        sums.store(tile * height * columns + static_cast<int64_t>(i), sum);
    });
    space.loops({count, columns}, {}, [&](const Index &i) {
      factors.finish(place[0], space.pin(firstRow + i[0], factors.rows), i[1],
                     sums.load(i[0] * columns + i[1]), {});
    });
  });
}

} // namespace oc::codegen
