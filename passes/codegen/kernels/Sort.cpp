// A task is a row. If few of its elements are wanted, a heap holds the smallest
// so far, with the last of them on top, and in the end is emptied from there.
// Few elements enter it, so a whole vector of them is tested first. Otherwise
// the whole row is sorted by the digits of its keys, from the lowest.

#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/elements/Reduction.h"
#include "passes/codegen/kernels/Emitters.h"
#include "passes/target/Tuning.h"

namespace oc::codegen {

using namespace nn;

namespace {

struct Entry {
  Lanes key, position;

  Lanes isAfter(const Entry &other) const {
    return (key > other.key) |
           ((key == other.key) & (position > other.position));
  }
};

class Heap {
public:
  Heap(KernelEmitter &kernel, Type keyType, const Dim &capacity)
      : code(kernel.code), space(kernel.space), capacity(capacity),
        keys(kernel.allocateScratch(keyType, capacity)),
        positions(kernel.allocateScratch(code.getI64Type(), capacity)) {}

  Entry load(const Dim &slot) const {
    return {keys.load(slot), positions.load(slot)};
  }
  void store(const Dim &slot, const Entry &entry) const {
    keys.store(slot, entry.key);
    positions.store(slot, entry.position);
  }
  /// Puts `entry` at `slot` or below it, among the first `size` slots.
  void sink(const Entry &entry, const Dim &slot, const Dim &size);

private:
  Dim slotOf(Lanes number) { return space.name(number, capacity); }

  FunctionBuilder &code;
  IndexSpace &space;
  Dim capacity;
  Buffer keys, positions;
};

} // namespace

void Heap::sink(const Entry &entry, const Dim &slot, const Dim &size) {
  Lanes end = space.evaluate(size);
  SmallVector<Lanes, 2> state{space.evaluate(slot),
                              space.evaluate(2 * slot + 1)};
  Lanes &hole = state[0], &child = state[1];
  code.loopWhile(
      state, [&] { return child < end; },
      [&] {
        Lanes sibling = atMost(child + 1, end - 1);
        Lanes later = select(load(slotOf(sibling)).isAfter(load(slotOf(child))),
                             sibling, child);
        Entry rising = load(slotOf(later));
        store(slotOf(hole), rising);
        Lanes sinks = rising.isAfter(entry);
        hole = select(sinks, later, hole);
        child = select(sinks, later * 2 + 1, end);
      });
  store(slotOf(hole), entry);
}

static void sortByHeap(KernelEmitter &kernel, Tensor input, const Dim &row,
                       const Dim &kept) {
  IndexSpace &space = kernel.space;
  Dim length = input.size(1);
  int64_t lanes = kernel.code.lanes;
  Heap heap(kernel, input.elementType(), kernel.domain().size(1));
  auto read = [&](const Dim &i) {
    return Entry{kernel.elements.get(input, {row, i}),
                 fromIndex(space.evaluate(i), kernel.code.getI64Type())};
  };
  auto downward = [&](function_ref<void(Dim)> body) {
    space.loop(kept, {},
               [&](const Dim &i) { body(space.pin(kept - 1 - i, kept)); });
  };
  downward([&](const Dim &i) { heap.sink(read(i), i, kept); });
  auto offer = [&](const Dim &first, const Dim &count) {
    space.loop(count, {}, [&](const Dim &i) {
      Entry entry = read(space.pin(first + i, length));
      kernel.code.when(entry.key < heap.load(0).key, {},
                       [&] { heap.sink(entry, 0, kept); });
    });
  };
  space.loop(ceilDiv(length - kept, lanes), {}, [&](const Dim &block) {
    Dim first = kept + block * lanes, count = min(length - first, lanes);
    Lanes enters = Lanes::of(kernel.code, kernel.code.getI1Type(), 1);
    space.when(isLess(first + lanes - 1, length), enters, [&] {
      enters = anyLane(kernel.elements.get(input, {row, first + space.lane()}) <
                       heap.load(0).key);
    });
    kernel.code.when(enters, {}, [&] { offer(first, count); });
  });
  downward([&](const Dim &i) {
    kernel.finish({row, i}, heap.load(0).position, {});
    heap.sink(heap.load(i), 0, i);
  });
}

/// The keys count from the least of them, so a small range takes few digits.
/// Each digit moves the entries from one half of the buffers to the other.
static void sortByDigits(KernelEmitter &kernel, Tensor input, const Dim &row,
                         const Dim &kept, const Dim &isUsed) {
  constexpr int64_t digitBits = 8, digits = 1 << digitBits;
  FunctionBuilder &code = kernel.code;
  IndexSpace &space = kernel.space;
  Dim length = input.size(1);
  Type type = input.elementType(), word = code.getI64Type();
  Buffer keys = kernel.allocateScratch(type, isUsed * 2 * length),
         positions = kernel.allocateScratch(word, isUsed * 2 * length),
         places = kernel.allocateScratch(word, digits);
  Lanes least = reduceRow(
            space, Reduction::Min, type, length,
            [&](const Dim &i, Mask mask) {
              Lanes key = kernel.elements.get(input, {row, i}, mask);
              keys.store(i, key, mask);
              positions.store(i, fromIndex(space.evaluate(i), word), mask);
              return key;
            }),
        most = reduceRow(
            space, Reduction::Max, type, length,
            [&](const Dim &i, Mask mask) { return keys.load(i, mask); });
  auto aboveLeast = [&](Lanes key) {
    return Lanes(code, (key - least).value(), /*isUnsigned=*/true);
  };

  Lanes state[] = {castTo(aboveLeast(most), code.getIntegerType(64, false)),
                   aboveLeast(least), space.evaluate(0)};
  auto &[range, shift, half] = state;
  code.loopWhile(
      state, [&] { return range != 0; },
      [&] {
        Dim from = space.name(half, length + 1);
        auto digitOf = [&](Lanes key) {
          return space.name(toIndex((aboveLeast(key) >> shift) & (digits - 1)),
                            digits);
        };
        space.vectorLoop(digits, {}, [&](const Dim &digit, Mask) {
          places.store(digit, Lanes::of(code, word, 0));
        });
        space.loop(length, {}, [&](const Dim &i) {
          Dim digit = digitOf(keys.load(from + i));
          places.store(digit, places.load(digit) + 1);
        });
        Lanes next = fromIndex(space.evaluate(length - from), word);
        space.loop(digits, next, [&](const Dim &digit) {
          Lanes count = places.load(digit);
          places.store(digit, next);
          next = next + count;
        });
        space.loop(length, {}, [&](const Dim &i) {
          Lanes key = keys.load(from + i);
          Dim digit = digitOf(key);
          Lanes place = places.load(digit);
          places.store(digit, place + 1);
          Dim to = space.name(toIndex(place), 2 * length);
          keys.store(to, key);
          positions.store(to, positions.load(from + i));
        });
        range = range >> digitBits;
        shift = shift + digitBits;
        half = space.evaluate(length - from);
      });
  Dim from = space.name(half, length + 1);
  space.vectorLoop(kept, {}, [&](const Dim &i, Mask mask) {
    kernel.finish({row, i}, positions.load(from + i, mask), mask);
  });
}

void emitSort(KernelEmitter &kernel, SortOp op) {
  IndexSpace &space = kernel.space;
  Tensor input = op.getInput();
  Dim rows = input.size(0), length = input.size(1),
      room = kernel.domain().size(1);
  auto paysToSortAll = [&](const Dim &kept) {
    return isLess(length, tuning::sortedShare * kept) *
           isLess(tuning::minRadixSorted - 1, kept);
  };
  kernel.forEachTask(
      rows, rows * (2 * length + 200 * room), [&](const Dim &row) {
        Dim kept = room;
        if (op.getCounts()) {
          Lanes count = toIndex(kernel.elements.get(op.getCounts(), row));
          kept = space.name(atLeast(atMost(count, space.evaluate(room)), 0),
                            room + 1);
          space.vectorLoop(room - kept, {}, [&](const Dim &i, Mask mask) {
            kernel.finish({row, kept + i},
                          Lanes::of(kernel.code, kernel.code.getI64Type(), 0),
                          mask);
          });
        }
        Dim sortsAll = paysToSortAll(kept);
        space.when(sortsAll, {}, [&] {
          sortByDigits(kernel, input, row, kept, paysToSortAll(room));
        });
        space.when((1 - sortsAll) * isLess(0, kept), {},
                   [&] { sortByHeap(kernel, input, row, kept); });
      });
}

} // namespace oc::codegen
