// The domain is seen as rows, which vectors run along. A task is several short
// rows, or a part of a long one.

#include "passes/codegen/Schedules.h"
#include "passes/schedule/AccessAnalysis.h"
#include "passes/target/Tuning.h"

#include "llvm/ADT/TypeSwitch.h"

namespace oc::codegen {

using namespace nn;

/// The first of the trailing axes that form a row: as many as can be stepped
/// through without a division.
static int64_t firstRowAxis(KernelEmitter &kernel) {
  Tensor domain = kernel.domain();
  int64_t end = domain.rank();
  while (end > 1 && domain.size(end - 1) == 1)
    --end;
  return kernel.op.getAnchor() ? std::max<int64_t>(end - 1, 0)
                               : firstEvenAxis(domain, end);
}

/// The elements that an anchor combines for each of its results.
static Dim termsPerElement(Operation *anchor) {
  if (!anchor)
    return 1;
  return TypeSwitch<Operation *, Dim>(anchor)
      .Case([](MatMulOp op) { return Tensor(op.getLhs()).size(-1); })
      .Case([](ConvOp op) {
        return product(ArrayRef(Tensor(op.getFilter()).shape()).drop_back());
      })
      .Case([](PoolOp op) {
        return product(llvm::to_vector_of<Dim>(op.getWindow()));
      })
      .Case([](ReduceOp op) {
        Dim count = 1;
        for (int64_t axis : op.getAxes())
          count *= Tensor(op.getInput()).size(axis);
        return count;
      });
}

void emitLoopNest(KernelEmitter &kernel) {
  IndexSpace &space = kernel.space;
  int64_t lanes = kernel.code.lanes;
  Shape shape = kernel.domain().shape();
  int64_t axis = firstRowAxis(kernel);
  ArrayRef<Dim> outer = ArrayRef(shape).take_front(axis);
  ArrayRef<Dim> inner = ArrayRef(shape).drop_front(axis);
  Dim rows = product(outer), length = product(inner);

  Dim terms = termsPerElement(kernel.op.getAnchor());
  int64_t typicalTerms =
      std::max<int64_t>(terms.asConstant().value_or(tuning::sumRunLength), 1);
  int64_t taskLength =
      llvm::alignTo(std::max<int64_t>(tuning::taskElements / typicalTerms, 1),
                    tuning::panelWidth);
  Dim parts =
      length.bounds().high <= taskLength ? 1 : ceilDiv(length, taskLength);
  Dim rowsPerTask = max(floorDiv(taskLength, max(length, 1)), 1);

  // Gathering a few lanes of a vector costs more than loading them one by one.
  bool isScalar = length.bounds().high <= std::max<int64_t>(lanes / 4, 1) &&
                  !isEvenAlong(kernel.domain(), axis, std::ssize(shape), 1);
  auto emitRow = [&](const Dim &row, const Dim &first, const Dim &count) {
    Index prefix = delinearize(row, outer);
    auto emit = [&](const Dim &i, Mask mask) {
      Index index = join(prefix, delinearize(first + i, inner));
      kernel.finish(index, kernel.elements.get(kernel.domain(), index, mask),
                    mask);
    };
    if (isScalar || length == 1)
      space.loop(count, {}, [&](const Dim &i) { emit(i, {}); });
    else
      space.vectorLoop(count, {}, emit);
  };

  Dim ops = std::ssize(kernel.op.getBody()->getOperations());
  Dim work = rows * ceilDiv(length, lanes) * (terms + ops);
  kernel.forEachTask(
      ceilDiv(rows, rowsPerTask) * parts, work, [&](const Dim &task) {
        Dim block = floorDiv(task, parts), firstRow = block * rowsPerTask;
        Dim first = parts == 1
                        ? 0
                        : space.pin(task - block * parts, parts) * taskLength;
        Dim count = space.blockLength(length, first, taskLength);
        space.loop(rowsPerTask == 1 ? 1 : min(rows - firstRow, rowsPerTask), {},
                   [&](const Dim &row) {
                     emitRow(space.pin(firstRow + row, rows), first, count);
                   });
      });
}

} // namespace oc::codegen
