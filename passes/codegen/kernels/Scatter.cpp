// A task owns a range of the result's rows. Unless it works in place, it copies
// them. It then looks through all indices for the updates that are its own,
// which keeps their order.

#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/elements/Reduction.h"
#include "passes/codegen/kernels/Emitters.h"
#include "passes/memory/InPlace.h"
#include "passes/target/Tuning.h"

namespace oc::codegen {

using namespace nn;

void emitScatter(KernelEmitter &kernel, ScatterOp op) {
  IndexSpace &space = kernel.space;
  Tensor input = op.getInput(), updates = op.getUpdates();
  Dim rows = input.size(0), columns = input.size(1), count = updates.size(0);
  auto forEachColumn = [&](function_ref<void(Dim, Mask)> body) {
    columns == 1 ? body(0, {}) : space.vectorLoop(columns, {}, body);
  };

  // Each task must move enough elements to outweigh reading the indices.
  Dim copies = kernel.op.getReused()           ? 0
               : findUpdatedOperand(kernel.op) ? 1 - isInPlace()
                                               : 1;
  Dim moved = (copies * rows + count) * columns;
  Dim tasks = clamp(floorDiv(moved, 64 * count + kernel.schedule.getGrain()), 1,
                    tuning::maxScatterTasks);
  kernel.forEachTask(tasks, floorDiv(moved, 4), [&](const Dim &task) {
    Dim first = space.pin(floorDiv(task * rows, tasks), rows + 1);
    Dim height =
        space.pin(floorDiv((task + 1) * rows, tasks) - first, rows + 1);
    auto copy = [&](const Dim &row, const Dim &column, Mask mask) {
      kernel.result.store(
          (first + row) * columns + column,
          kernel.elements.get(input, {first + row, column}, mask), mask);
    };
    Dim copied = space.pin(copies * height, rows + 1);
    if (columns == 1)
      space.vectorLoop(copied, {},
                       [&](const Dim &row, Mask mask) { copy(row, 0, mask); });
    else
      space.loop(copied, {}, [&](const Dim &row) {
        forEachColumn(std::bind_front(copy, row));
      });

    space.loop(count, {}, [&](const Dim &i) {
      Lanes row = toIndex(kernel.elements.get(op.getIndices(), i));
      kernel.code.when(
          (row >= space.evaluate(first)) &
              (row < space.evaluate(first + height)),
          {}, [&] {
            Dim start = space.name(row, rows) * columns;
            forEachColumn([&](const Dim &column, Mask mask) {
              Lanes value = kernel.elements.get(updates, {i, column}, mask);
              if (op.getKind())
                value =
                    combine(*op.getKind(),
                            kernel.result.load(start + column, mask), value);
              kernel.result.store(start + column, value, mask);
            });
          });
    });
  });
}

} // namespace oc::codegen
