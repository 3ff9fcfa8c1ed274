// Vectors run along the last axis. A task takes a block of its columns through
// all of the scanned axis, with the running totals in scratch memory.

#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/elements/Reduction.h"
#include "passes/codegen/kernels/Emitters.h"

namespace oc::codegen {

using namespace nn;

void emitScan(KernelEmitter &kernel, ScanOp op) {
  IndexSpace &space = kernel.space;
  Tensor input = op.getInput();
  Type element = input.elementType();
  // Every partial sum is a result, so runs cannot keep it from drifting.
  Type type = input.isFloat() && op.getKind() == Reduction::Sum
                  ? kernel.code.getF64Type()
                  : computeType(element);
  Lanes identity = identityOf(kernel.code, op.getKind(), type);
  auto advance = [&](Lanes total, const Index &index, Mask mask) {
    total = combine(op.getKind(), total,
                    castTo(kernel.elements.get(input, index, mask), type));
    kernel.finish(index, castTo(total, element), mask);
    return total;
  };

  Dim length = input.size(1), columns = input.size(2);
  if (columns == 1)
    return kernel.forEachTask(input.size(0), 4 * input.numElements(),
                              [&](const Dim &row) {
                                Lanes total = identity;
                                space.loop(length, total, [&](const Dim &i) {
                                  total = advance(total, {row, i, 0}, {});
                                });
                              });

  int64_t block = kernel.schedule.getGrain();
  Buffer totals = kernel.allocateScratch(type, block);
  Shape tasks{input.size(0), ceilDiv(columns, block)};
  Dim work = 4 * input.size(0) * length * ceilDiv(columns, kernel.code.lanes);
  kernel.forEachTask(product(tasks), work, [&](const Dim &task) {
    Index place = delinearize(task, tasks);
    Dim first = space.pin(place[1], tasks[1]) * block;
    Dim count = space.blockLength(columns, first, block);
    space.vectorLoop(count, {},
                     [&](const Dim &j, Mask) { totals.store(j, identity); });
    space.loop(length, {}, [&](const Dim &i) {
      space.vectorLoop(count, {}, [&](const Dim &j, Mask mask) {
        totals.store(j,
                     advance(totals.load(j), {place[0], i, first + j}, mask));
      });
    });
  });
}

} // namespace oc::codegen
