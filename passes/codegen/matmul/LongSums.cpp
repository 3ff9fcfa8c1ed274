#include "passes/codegen/matmul/LongSums.h"

#include "passes/target/Tuning.h"

namespace oc::codegen {

using namespace nn;

LongSums::LongSums(KernelEmitter &kernel, Type type, int64_t vectors,
                   const Dim &length, int64_t spread)
    : space(kernel.space), length(length),
      runLength(tuning::longSumRunLength * spread),
      mayDrift(isa<FloatType>(type) &&
               length.bounds().high > tuning::longSumLength * spread) {
  if (mayDrift)
    totals = kernel.allocateScratch(type, vectors * kernel.code.lanes);
}

Dim LongSums::placeOf(const Dim &offset, size_t sum) const {
  return offset + static_cast<int64_t>(sum) * space.code.lanes + space.lane();
}

/// Kahan's compensated summation, with a run for a term.
void LongSums::setAside(MutableArrayRef<Lanes> sums, const Dim &offset,
                        Lanes isFirst) {
  for (auto [number, sum] : llvm::enumerate(sums)) {
    Lanes before = select(isFirst, 0, totals.load(placeOf(offset, number)));
    Lanes after = before + sum;
    totals.store(placeOf(offset, number), after);
    sum = select(abs(after) < HUGE_VAL, sum - (after - before), 0);
  }
}

void LongSums::add(MutableArrayRef<Lanes> sums, const Dim &offset,
                   const Dim &done, const Dim &count,
                   function_ref<void(Dim, Dim)> body) {
  if (!mayDrift)
    return body(0, count);
  auto addPart = [&](const Dim &first, const Dim &size) {
    body(first, size);
    Dim runs = floorDiv(done + first, runLength);
    space.when(isLess(runs, floorDiv(done + first + size, runLength)), sums,
               [&] { setAside(sums, offset, space.evaluate(runs) == 0); });
  };
  if (count.bounds().high <= runLength)
    return addPart(0, count);
  space.loop(ceilDiv(count, runLength), sums, [&](const Dim &run) {
    addPart(run * runLength,
            space.blockLength(count, run * runLength, runLength));
  });
}

void LongSums::finish(MutableArrayRef<Lanes> sums, const Dim &offset,
                      const Dim &isDone) {
  if (!mayDrift)
    return;
  space.when(isDone * isLess(runLength - 1, length), sums, [&] {
    for (auto [number, sum] : llvm::enumerate(sums))
      sum = sum + totals.load(placeOf(offset, number));
  });
}

} // namespace oc::codegen
