// Vectors run along the last axis. A task takes a block of its columns through
// all of the scanned axis, with the running totals in scratch memory.

#include "passes/codegen/Schedules.h"
#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/elements/Reduction.h"
#include "passes/target/Tuning.h"

namespace oc::codegen {

using namespace nn;

void emitScan(KernelEmitter &kernel, ScanOp op) {
  IndexSpace &space = kernel.space;
  Tensor input = op.getInput();
  Type element = input.elementType();
  Lanes identity = identityOf(kernel.code, op.getKind(), element);
  auto advance = [&](Lanes total, const Index &index, Mask mask) {
    total =
        combine(op.getKind(), total, kernel.elements.get(input, index, mask));
    kernel.finish(index, roundTo(total, element), mask);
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

  Buffer totals =
      kernel.allocateScratch(computeType(element), tuning::scanColumns);
  Shape tasks{input.size(0), ceilDiv(columns, tuning::scanColumns)};
  Dim work = 4 * input.size(0) * length * ceilDiv(columns, kernel.code.lanes);
  kernel.forEachTask(product(tasks), work, [&](const Dim &task) {
    Index place = delinearize(task, tasks);
    Dim first = space.pin(place[1], tasks[1]) * tuning::scanColumns;
    Dim count = space.blockLength(columns, first, tuning::scanColumns);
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
