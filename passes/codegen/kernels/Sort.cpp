// A task is a row. A heap holds the smallest elements so far, with the last of
// them on top, and in the end is emptied from there. Few elements enter it, so
// a whole vector of them is tested first.

#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/kernels/Emitters.h"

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

void emitSort(KernelEmitter &kernel, SortOp op) {
  IndexSpace &space = kernel.space;
  Tensor input = op.getInput();
  Dim rows = input.size(0), length = input.size(1),
      kept = kernel.domain().size(1);
  int64_t lanes = kernel.code.lanes;
  Heap heap(kernel, input.elementType(), kept);
  kernel.forEachTask(
      rows, rows * (2 * length + 200 * kept), [&](const Dim &row) {
        auto read = [&](const Dim &i) {
          return Entry{kernel.elements.get(input, {row, i}),
                       fromIndex(space.evaluate(i), kernel.code.getI64Type())};
        };
        auto downward = [&](function_ref<void(Dim)> body) {
          space.loop(kept, {}, [&](const Dim &i) {
            body(space.pin(kept - 1 - i, kept));
          });
        };
        downward([&](const Dim &i) { heap.sink(read(i), i, kept); });
        auto offer = [&](const Dim &i) {
          Entry entry = read(space.pin(i, length));
          kernel.code.when(entry.key < heap.load(0).key, {},
                           [&] { heap.sink(entry, 0, kept); });
        };
        space.loop(ceilDiv(length - kept, lanes), {}, [&](const Dim &block) {
          Dim first = kept + block * lanes, count = min(length - first, lanes);
          Mask mask = space.below(space.lane(), count);
          Lanes enters = kernel.elements.get(input, {row, first + space.lane()},
                                             mask) < heap.load(0).key;
          kernel.code.when(
              enters.isVector() ? anyLane(enters) : enters, {}, [&] {
                space.loop(count, {}, [&](const Dim &i) { offer(first + i); });
              });
        });
        downward([&](const Dim &i) {
          kernel.finish({row, i}, heap.load(0).position, {});
          heap.sink(heap.load(i), 0, i);
        });
      });
}

} // namespace oc::codegen
