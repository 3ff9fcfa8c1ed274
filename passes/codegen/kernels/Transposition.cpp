// For a kernel whose operands are contiguous along other axes than its result.
// Vectors are computed along the former, and a square of them is transposed in
// registers. A task is a block of such squares.

#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/kernels/Emitters.h"
#include "passes/schedule/AccessAnalysis.h"

namespace oc::codegen {

using namespace nn;

void emitTransposition(KernelEmitter &kernel) {
  auto [firstRead, endRead, firstWritten] =
      findTransposedAxes(kernel.op, kernel.code.lanes).value();
  int64_t block = kernel.schedule.getBlock();
  IndexSpace &space = kernel.space;
  int64_t lanes = kernel.code.lanes;
  Tensor domain = kernel.domain();
  Shape shape = domain.shape();
  ArrayRef<Dim> rowShape =
                    ArrayRef(shape).slice(firstRead, endRead - firstRead),
                columnShape = ArrayRef(shape).drop_front(firstWritten);
  Dim rows = product(rowShape), columns = product(columnShape);
  Shape tasks(ArrayRef(shape).take_front(firstWritten));
  std::fill(tasks.begin() + firstRead, tasks.begin() + endRead, 1);
  tasks.append({ceilDiv(rows, block), ceilDiv(columns, block)});
  // Masks cannot be shuffled.
  Type element = domain.elementType(), shuffled = domain.isBool()
                                                      ? kernel.code.getI8Type()
                                                      : computeType(element);
  auto convert = [&](Lanes x, Type type) {
    return domain.isBool() ? castTo(x, type) : x;
  };
  Buffer square = kernel.allocateScratch(shuffled, lanes * lanes);

  kernel.forEachTask(
      product(tasks), floorDiv(domain.numElements(), 2), [&](const Dim &task) {
        Index place = delinearize(task, tasks);
        for (auto [position, count] : llvm::zip_equal(place, tasks))
          position = space.pin(position, count);
        Dim firstColumn = place.pop_back_val() * block;
        Dim firstRow = place.pop_back_val() * block;
        auto indexOf = [&](const Dim &row, const Dim &column) {
          Index index =
              join(place, delinearize(firstColumn + column, columnShape));
          llvm::copy(delinearize(firstRow + row, rowShape),
                     index.begin() + firstRead);
          return index;
        };
        Dim height = space.blockLength(rows, firstRow, block);
        Dim width = space.blockLength(columns, firstColumn, block);
        space.vectorLoop(height, {}, [&](const Dim &row, Mask rowMask) {
          space.vectorLoop(width, {}, [&](const Dim &column, Mask columnMask) {
            auto read = [&](const Dim &i) {
              Dim source = column - space.lane() + i;
              if (columnMask)
                source = space.pin(min(source, width - 1), block);
              return convert(
                  kernel.elements.get(domain, indexOf(row, source), rowMask),
                  shuffled);
            };
            for (auto [i, x] :
                 llvm::enumerate(readTransposed(space, square, read))) {
              Dim target = row - space.lane() + static_cast<int64_t>(i);
              space.when(rowMask ? isLess(target, height) : 1, {}, [&] {
                kernel.finish(indexOf(target, column), convert(x, element),
                              columnMask);
              });
            }
          });
        });
      });
}

} // namespace oc::codegen
