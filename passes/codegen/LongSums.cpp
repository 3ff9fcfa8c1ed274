#include "passes/codegen/LongSums.h"

namespace oc::codegen {

using namespace nn;

LongSums::LongSums(Kernel &kernel, Type type, int64_t vectors,
                   const Dim &length, int64_t spread)
    : space(kernel.space), length(length),
      runLength(Target::longSumRunLength * spread),
      mayDrift(isa<FloatType>(type) &&
               length.bounds().high > Target::longSumLength * spread) {
  if (mayDrift)
    totals = kernel.allocateScratch(type, vectors * kernel.code.lanes);
}

Dim LongSums::placeOf(const Dim &offset, size_t sum) const {
  return offset + static_cast<int64_t>(sum) * space.code.lanes + space.lane();
}

/// Kahan's compensated summation, with a run for a term.
void LongSums::setAside(MutableArrayRef<Number> sums, const Dim &offset,
                        Number isFirst) {
  for (auto [number, sum] : llvm::enumerate(sums)) {
    Number before = select(isFirst, 0, totals.load(placeOf(offset, number)));
    Number after = before + sum;
    totals.store(placeOf(offset, number), after);
    sum = select(abs(after) < HUGE_VAL, sum - (after - before), 0);
  }
}

void LongSums::add(MutableArrayRef<Number> sums, const Dim &offset,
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

void LongSums::finish(MutableArrayRef<Number> sums, const Dim &offset,
                      const Dim &isDone) {
  if (!mayDrift)
    return;
  space.when(isDone * isLess(runLength - 1, length), sums, [&] {
    for (auto [number, sum] : llvm::enumerate(sums))
      sum = sum + totals.load(placeOf(offset, number));
  });
}

} // namespace oc::codegen
