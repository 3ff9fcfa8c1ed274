// A task is a row. A shortlist takes the elements that are wanted, and is then
// sorted: a short one by counting the entries that come before each, and a long
// one by the digits of its keys, from the lowest.

#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/kernels/Emitters.h"
#include "passes/codegen/kernels/Shortlist.h"
#include "passes/target/Tuning.h"

namespace oc::codegen {

using namespace nn;

/// Returns where the sorted positions start.
static Lanes sortByRanks(KernelEmitter &kernel, const Shortlist &list,
                         const Dim &count) {
  IndexSpace &space = kernel.space;
  Type type = kernel.code.getI32Type();
  Buffer ranks = kernel.allocateScratch(type, list.capacity);
  auto number = [&](const Dim &i) {
    return fromIndex(space.evaluate(i), type);
  };
  space.vectorLoop(count, {}, [&](const Dim &i, Mask mask) {
    Lanes key = list.keys.load(i, mask), place = number(i),
          rank = splat(place.literal(0));
    space.loop(count, rank, [&](const Dim &j) {
      Lanes other = list.keys.load(j);
      rank = select((other < key) | ((other == key) & (number(j) < place)),
                    rank + 1, rank);
    });
    ranks.store(i, rank, mask);
  });
  space.loop(count, {}, [&](const Dim &i) {
    list.positions.store(count + space.name(toIndex(ranks.load(i)), count),
                         list.positions.load(i));
  });
  return space.evaluate(count);
}

/// The keys count from the least of them, so a small range takes few digits.
/// Each digit moves the entries from one half of the buffers to the other.
static Lanes sortByDigits(KernelEmitter &kernel, const Shortlist &list,
                          Type type, const Dim &count) {
  constexpr int64_t digitBits = 8, digits = 1 << digitBits;
  FunctionBuilder &code = kernel.code;
  IndexSpace &space = kernel.space;
  Type word = code.getI64Type();
  Buffer places = kernel.allocateScratch(word, digits);
  auto [least, most] = rangeOf(space, list.keys, type, count);

  Lanes state[] = {
      castTo(distanceAbove(most, least), code.getIntegerType(64, false)),
      distanceAbove(least, least), space.evaluate(0)};
  auto &[range, shift, half] = state;
  code.loopWhile(
      state, [&] { return range != 0; },
      [&] {
        Dim from = space.name(half, count + 1);
        auto digitOf = [&](Lanes key) {
          return space.name(
              toIndex((distanceAbove(key, least) >> shift) & (digits - 1)),
              digits);
        };
        space.vectorLoop(digits, {}, [&](const Dim &digit, Mask) {
          places.store(digit, Lanes::of(code, word, 0));
        });
        space.loop(count, {}, [&](const Dim &i) {
          Dim digit = digitOf(list.keys.load(from + i));
          places.store(digit, places.load(digit) + 1);
        });
        Lanes next = fromIndex(space.evaluate(count - from), word);
        space.loop(digits, next, [&](const Dim &digit) {
          Lanes share = places.load(digit);
          places.store(digit, next);
          next = next + share;
        });
        space.loop(count, {}, [&](const Dim &i) {
          Lanes key = list.keys.load(from + i);
          Dim digit = digitOf(key);
          Lanes place = places.load(digit);
          places.store(digit, place + 1);
          Dim to = space.name(toIndex(place), 2 * count);
          list.keys.store(to, key);
          list.positions.store(to, list.positions.load(from + i));
        });
        range = range >> digitBits;
        shift = shift + digitBits;
        half = space.evaluate(count - from);
      });
  return half;
}

static void sortRow(KernelEmitter &kernel, Tensor input, const Dim &row,
                    const Dim &wanted) {
  IndexSpace &space = kernel.space;
  Shortlist list(kernel, input, kernel.domain().size(1));
  Dim count = list.gather(row, wanted),
      isLong = isLess(tuning::maxRankedVectors * kernel.code.lanes, count);
  Lanes start = space.evaluate(0);
  space.when(isLong, start, [&] {
    start = sortByDigits(kernel, list, input.elementType(), count);
  });
  space.when(1 - isLong, start,
             [&] { start = sortByRanks(kernel, list, count); });
  Dim first = space.name(start, count + 1);
  space.vectorLoop(wanted, {}, [&](const Dim &i, Mask mask) {
    kernel.finish({row, i}, list.positions.load(first + i, mask), mask);
  });
}

void emitSort(KernelEmitter &kernel, SortOp op) {
  IndexSpace &space = kernel.space;
  Tensor input = op.getInput();
  Dim rows = input.size(0), room = kernel.domain().size(1);
  kernel.forEachTask(
      rows, rows * (input.size(1) + 100 * room), [&](const Dim &row) {
        Dim wanted = room;
        if (op.getCounts()) {
          Lanes count = toIndex(kernel.elements.get(op.getCounts(), row));
          wanted = space.name(atLeast(atMost(count, space.evaluate(room)), 0),
                              room + 1);
          space.vectorLoop(room - wanted, {}, [&](const Dim &i, Mask mask) {
            kernel.finish({row, wanted + i},
                          Lanes::of(kernel.code, kernel.code.getI64Type(), 0),
                          mask);
          });
        }
        space.when(isLess(0, wanted), {},
                   [&] { sortRow(kernel, input, row, wanted); });
      });
}

} // namespace oc::codegen
