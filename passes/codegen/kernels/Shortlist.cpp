#include "passes/codegen/kernels/Shortlist.h"

#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/elements/Reduction.h"

#include "mlir/Dialect/Math/IR/Math.h"

namespace oc::codegen {

using namespace nn;

std::pair<Lanes, Lanes> rangeOf(IndexSpace &space, const Buffer &keys,
                                Type type, const Dim &count) {
  auto read = [&](const Dim &i, Mask mask) { return keys.load(i, mask); };
  return {reduceRow(space, Reduction::Min, type, count, read),
          reduceRow(space, Reduction::Max, type, count, read)};
}

Lanes distanceAbove(Lanes key, Lanes least) {
  return {key.code(), (key - least).value(), /*isUnsigned=*/true};
}

/// A list that was just cut has room for more than a vector.
static Dim fullLength(const Dim &wanted, int64_t lanes) {
  return 2 * wanted + 3 * lanes;
}

Shortlist::Shortlist(KernelEmitter &kernel, Tensor input, const Dim &room)
    : capacity(min(input.size(1), fullLength(room, kernel.code.lanes))),
      keys(kernel.allocateScratch(input.elementType(), 2 * capacity)),
      positions(kernel.allocateScratch(kernel.code.getI64Type(), 2 * capacity)),
      kernel(kernel), space(kernel.space), input(input) {}

Lanes Shortlist::countKeys(const Dim &count, function_ref<Lanes(Lanes)> test) {
  Lanes found = space.evaluate(0);
  space.vectorLoop(count, found, [&](const Dim &i, Mask mask) {
    Lanes passes = splat(test(keys.load(i, mask)));
    found =
        found +
        toIndex(laneBits(mask ? passes & mask : passes).apply<math::CtPopOp>());
  });
  return found;
}

/// Bisects for a number that at least `wanted` keys do not exceed, and that at
/// most `enough` are below.
Lanes Shortlist::findBound(const Dim &count, const Dim &wanted,
                           const Dim &enough) {
  auto [least, most] = rangeOf(space, keys, input.elementType(), count);
  Lanes state[] = {least, most};
  Lanes &low = state[0], &high = state[1];
  kernel.code.loopWhile(
      state, [&] { return low < high; },
      [&] {
        Lanes middle = low + low.with((distanceAbove(high, low) >> 1).value()),
              found = countKeys(count, [&](Lanes x) { return x <= middle; }),
              isTooLow = found < space.evaluate(wanted);
        high = select(isTooLow, high, middle);
        low = select(isTooLow, middle + 1,
                     select(found > space.evaluate(enough), low, middle));
      });
  return high;
}

/// Keeps the keys below `bound`, and as many equal ones as are still wanted.
Lanes Shortlist::cut(const Dim &count, const Dim &wanted, Lanes bound) {
  Lanes state[] = {space.evaluate(0),
                   space.evaluate(wanted) -
                       countKeys(count, [&](Lanes x) { return x < bound; })};
  Lanes &kept = state[0], &missing = state[1];
  space.loop(count, state, [&](const Dim &i) {
    Lanes key = keys.load(i), ties = (key == bound) & (missing > 0);
    Dim slot = space.name(kept, count);
    keys.store(slot, key);
    positions.store(slot, positions.load(i));
    kept = kept + toIndex((key < bound) | ties);
    missing = missing - toIndex(key == bound);
  });
  return kept;
}

Dim Shortlist::gather(const Dim &row, const Dim &wanted) {
  FunctionBuilder &code = kernel.code;
  int64_t lanes = code.lanes;
  auto enter = [&](const Dim &slot, const Dim &i, Mask mask) {
    keys.store(slot, kernel.elements.get(input, {row, i}, mask), mask);
    positions.store(slot, fromIndex(space.evaluate(i), code.getI64Type()),
                    mask);
  };
  // All enter at first, up to where whole vectors are left.
  Dim length = input.size(1), full = min(length, fullLength(wanted, lanes)),
      enough = wanted + floorDiv(wanted, 8) + lanes / 4,
      start = length - ceilDiv(length - full, lanes) * lanes;
  space.vectorLoop(start, {},
                   [&](const Dim &i, Mask mask) { enter(i, i, mask); });
  if (provablyAtMost(length, 3 * lanes) || provablyAtMost(length, enough))
    return length;

  Lanes state[] = {space.evaluate(start), space.evaluate(start)};
  Lanes &count = state[0], &next = state[1], end = space.evaluate(length);
  auto offerVector = [&](Lanes bound) {
    Dim first = space.name(next, length);
    Lanes enters =
        kernel.elements.get(input, {row, first + space.lane()}) < bound;
    forEachSetBit(laneBits(splat(enters)), count, [&](Lanes lane) {
      enter(space.name(count, capacity), first + space.name(lane, lanes), {});
      count = count + 1;
    });
    next = next + lanes;
  };
  code.loopWhile(
      state,
      [&] {
        return (next < end) | (count > space.evaluate(max(enough, 2 * lanes)));
      },
      [&] {
        Dim listed = space.name(count, capacity + 1);
        Lanes bound = findBound(listed, wanted, enough);
        count = cut(listed, wanted, bound);
        code.loopWhile(
            state,
            [&] {
              return (next < end) & (count <= space.evaluate(full - lanes));
            },
            [&] { offerVector(bound); });
      });
  return space.name(count, capacity + 1);
}

} // namespace oc::codegen
