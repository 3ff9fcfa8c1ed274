// A task is a block of rows, which is sieved if it has enough, and else walked.
// Both add the trees in their order, so a row's result does not depend on the
// rows beside it.

#include "passes/codegen/forest/EmitForest.h"

#include "passes/codegen/forest/Sieve.h"
#include "passes/codegen/forest/Walker.h"
#include "passes/forest/ForestCost.h"

namespace oc::codegen {

using namespace nn;

void emitForest(KernelEmitter &kernel, PackedForestOp op) {
  IndexSpace &space = kernel.space;
  ScheduleAttr schedule = kernel.schedule;
  Dim rows = kernel.domain().size(0);
  int64_t least = schedule.getDepth();
  bool sieves = op.getSets() != 0 && least != 0 && least <= rows.bounds().high;
  int64_t capacity = sieves ? Sieve::capacity(schedule) : schedule.getBlock();

  // Walks gain little from large blocks, so they leave tasks for other threads.
  Dim size = capacity;
  if (!sieves && rows.bounds().high > tuning::leastWalkedRows)
    size = min(max(floorDiv(rows, tuning::walkedBlocks * schedule.getRows()) *
                       schedule.getRows(),
                   tuning::leastWalkedRows),
               capacity);
  Dim blocks = ceilDiv(rows, size), work = rows * ForestCost(op).walkedRow;
  if (ForestCost cost(op); sieves)
    work = min(work, rows * cost.sievedRow + blocks * cost.sievedBlock);

  ForestBlock block(kernel, op, capacity,
                    sieves && Sieve::permutesLeaves(op, kernel.code));
  Walker walker(block);
  std::optional<Sieve> sieve;
  if (sieves)
    sieve.emplace(block, isLess(least - 1, rows));
  kernel.forEachTask(blocks, work, [&](const Dim &task) {
    block.begin(task * size,
                space.pin(min(rows - task * size, size), capacity + 1));
    Dim isSieved = sieves ? isLess(least - 1, block.count) : 0;
    space.when(isSieved, {}, [&] { sieve->emit(); });
    space.when(1 - isSieved, {}, [&] { walker.emit(); });
    block.finish();
  });
}

} // namespace oc::codegen
