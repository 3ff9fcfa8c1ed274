// For a kernel whose operands are contiguous along other axes than its result.
// Vectors are computed along the former, and a square of them is transposed in
// registers. A task is a block of such squares.

#include "passes/codegen/kernels/Transposition.h"

#include "passes/schedule/AccessAnalysis.h"
#include "passes/target/Tuning.h"

namespace oc::codegen {

using namespace nn;

SmallVector<Lanes> readTransposed(IndexSpace &space, const Buffer &square,
                                  function_ref<Lanes(Dim)> read) {
  int64_t lanes = space.code.lanes;
  space.loop(lanes, {}, [&](const Dim &i) {
    square.store(i * lanes + space.lane(), read(i));
  });
  SmallVector<Lanes> vectors;
  for (int64_t i = 0; i < lanes; ++i)
    vectors.push_back(square.load(i * lanes + space.lane()));
  transposeLanes(vectors);
  return vectors;
}

std::optional<Transposition> Transposition::find(Tensor domain, int64_t lanes) {
  Shape shape = domain.shape();
  auto fillsVectors = [&](int64_t first, int64_t end) {
    return product(ArrayRef(shape).slice(first, end - first)).bounds().high >=
           lanes / 2;
  };
  int64_t rank = domain.rank(), written = firstEvenAxis(domain, rank);
  if (lanes == 1 || domain.isBool() || !fillsVectors(written, rank) ||
      isEvenAlong(domain, written, rank, 1))
    return std::nullopt;
  for (int64_t end = written; end > 0; --end) {
    if (shape[end - 1] == 1 || !isEvenAlong(domain, end - 1, end, 1))
      continue;
    if (int64_t first = firstEvenAxis(domain, end); fillsVectors(first, end))
      return Transposition{first, end, written};
  }
  return std::nullopt;
}

void Transposition::emit(KernelEmitter &kernel) const {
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
  tasks.append({ceilDiv(rows, tuning::transposedBlock),
                ceilDiv(columns, tuning::transposedBlock)});
  Buffer square =
      kernel.allocateScratch(computeType(domain.elementType()), lanes * lanes);

  kernel.forEachTask(
      product(tasks), floorDiv(domain.numElements(), 2), [&](const Dim &task) {
        Index place = delinearize(task, tasks);
        for (auto [position, count] : llvm::zip_equal(place, tasks))
          position = space.pin(position, count);
        Dim firstColumn = place.pop_back_val() * tuning::transposedBlock;
        Dim firstRow = place.pop_back_val() * tuning::transposedBlock;
        auto indexOf = [&](const Dim &row, const Dim &column) {
          Index index =
              join(place, delinearize(firstColumn + column, columnShape));
          llvm::copy(delinearize(firstRow + row, rowShape),
                     index.begin() + firstRead);
          return index;
        };
        Dim height = space.blockLength(rows, firstRow, tuning::transposedBlock);
        Dim width =
            space.blockLength(columns, firstColumn, tuning::transposedBlock);
        space.vectorLoop(height, {}, [&](const Dim &row, Mask rowMask) {
          space.vectorLoop(width, {}, [&](const Dim &column, Mask columnMask) {
            auto read = [&](const Dim &i) {
              Dim source = column - space.lane() + i;
              if (columnMask)
                source =
                    space.pin(min(source, width - 1), tuning::transposedBlock);
              return kernel.elements.get(domain, indexOf(row, source), rowMask);
            };
            for (auto [i, x] :
                 llvm::enumerate(readTransposed(space, square, read))) {
              Dim target = row - space.lane() + static_cast<int64_t>(i);
              space.when(rowMask ? isLess(target, height) : 1, {}, [&] {
                kernel.finish(indexOf(target, column), x, columnMask);
              });
            }
          });
        });
      });
}

} // namespace oc::codegen
