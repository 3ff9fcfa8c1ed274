// The ops whose elements depend on those before them. They become `scf` loops
// that carry a tensor and update it, which bufferization does in place.

#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/elements/Reduction.h"
#include "passes/export/Converters.h"

namespace oc::exporting {

using namespace nn;
using codegen::fromIndex;
using codegen::toIndex;

namespace {
/// A tensor whose current value is `state`, which every loop or branch around
/// an update must carry.
struct CarriedTensor {
  CarriedTensor(LinalgBuilder &b, Array initial, Lanes &state)
      : b(b), shape(std::move(initial.shape)), element(initial.element),
        state(state) {
    state = {b.code, initial.value};
  }

  Array get() const { return {state.value(), shape, element}; }
  Lanes read(ArrayRef<Dim> index) const { return b.read(get(), index); }
  void store(ArrayRef<Dim> index, Value stored) {
    state = state.with(b.insert(stored, state.value(), index));
  }
  void write(ArrayRef<Dim> index, Lanes x) {
    store(index, b.encode(x, element));
  }

  LinalgBuilder &b;
  Shape shape;
  Type element;
  Lanes &state;
};
} // namespace

Array convert(LinalgBuilder &b, NonZeroOp op) {
  Array flags = b.get(op.getInput());
  Shape shape = shapeOf(op.getType());
  Type word = b.code.getI64Type();
  Lanes carried[2];
  auto &[state, count] = carried;
  CarriedTensor result(
      b, b.full(shape, word, Lanes::of(b.code, word, 0).value()), state);
  count = b.space.evaluate(0);
  b.space.loop(flags.shape[0], carried, [&](const Dim &i) {
    Lanes isKept = b.read(flags, i) & (count < b.space.evaluate(shape[0]));
    b.code.when(isKept, carried, [&] {
      result.write(b.space.name(count, shape[0]),
                   fromIndex(b.space.evaluate(i), word));
      count = count + 1;
    });
  });
  return result.get();
}

Array convert(LinalgBuilder &b, ScanOp op) {
  Array input = b.get(op.getInput());
  Lanes carried[2];
  auto &[state, total] = carried;
  CarriedTensor result(b, b.empty(input.shape, input.element), state);
  b.space.loops({input.shape[0], input.shape[2]}, state, [&](const Index &at) {
    total = codegen::identityOf(b.code, op.getKind(), input.element);
    b.space.loop(input.shape[1], carried, [&](const Dim &i) {
      total = accumulate(op.getKind(), total, b.read(input, {at[0], i, at[1]}));
      result.write({at[0], i, at[1]}, total);
    });
  });
  return result.get();
}

Array convert(LinalgBuilder &b, ScatterOp op) {
  Array input = b.get(op.getInput()), updates = b.get(op.getUpdates());
  Lanes state;
  CarriedTensor result(b, b.copy(input), state);
  b.space.loop(updates.shape[0], state, [&](const Dim &i) {
    Lanes given = toIndex(b.read(b.get(op.getIndices()), i));
    Lanes exists = (given >= 0) & (given < b.space.evaluate(input.shape[0]));
    b.code.when(exists, state, [&] {
      Dim row = b.space.name(given, input.shape[0]);
      b.space.loop(input.shape[1], state, [&](const Dim &column) {
        if (!op.getKind())
          return result.store({row, column}, b.extract(updates, {i, column}));
        Lanes old = result.read({row, column});
        result.write({row, column}, accumulate(*op.getKind(), old,
                                               b.read(updates, {i, column})));
      });
    });
  });
  return result.get();
}

/// In `order`, each run of `width` positions is sorted by `keys`. Merges each
/// two of them.
static Array mergeRuns(LinalgBuilder &b, const Array &keys, const Array &order,
                       const Dim &width) {
  const Dim &length = keys.shape[1];
  Lanes carried[3];
  auto &[state, left, right] = carried;
  CarriedTensor merged(b, b.empty(order.shape, order.element), state);
  Shape pairs{keys.shape[0], ceilDiv(length, 2 * width)};
  b.space.loops(pairs, state, [&](const Index &at) {
    Dim row = at[0], first = at[1] * 2 * width;
    Dim middle = min(first + width, length), end = min(middle + width, length);
    left = b.space.evaluate(first);
    right = b.space.evaluate(middle);
    b.space.loop(end - first, carried, [&](const Dim &i) {
      auto head = [&](Lanes next) {
        return b.read(order, {row, min(b.name(next), length - 1)});
      };
      auto keyAt = [&](Lanes position) {
        return b.read(keys, {row, b.name(toIndex(position))});
      };
      Lanes ofLeft = head(left), ofRight = head(right);
      Lanes leftKey = keyAt(ofLeft), rightKey = keyAt(ofRight);
      Lanes takesLeft = left < b.space.evaluate(middle);
      takesLeft = takesLeft & (leftKey <= rightKey);
      takesLeft = takesLeft | (right == b.space.evaluate(end));
      merged.write({row, first + i}, select(takesLeft, ofLeft, ofRight));
      left = select(takesLeft, left + 1, left);
      right = select(takesLeft, right, right + 1);
    });
  });
  return merged.get();
}

Array convert(LinalgBuilder &b, SortOp op) {
  Array keys = b.get(op.getInput());
  // MLIR refuses any slice of an empty axis.
  if (keys.isEmpty())
    return b.emptyLike(op.getResult());
  Array positions =
      iota(b, keys.shape, /*axis=*/1, op.getType().getElementType());
  Lanes carried[2];
  auto &[state, width] = carried;
  CarriedTensor order(b, positions, state);
  width = b.space.evaluate(1);
  b.code.loopWhile(
      carried, [&] { return width < b.space.evaluate(keys.shape[1]); },
      [&] {
        Array merged = mergeRuns(b, keys, order.get(), b.name(width));
        state = state.with(b.copyInto(merged.value, state.value()));
        width = width * 2;
      });
  return slice(b, order.get(), {0, 0}, shapeOf(op.getType()));
}

/// True if the intersection over union of two boxes of `row` is above
/// `threshold`.
static Lanes boxesOverlap(LinalgBuilder &b, const Array &boxes, const Dim &row,
                          const Dim &one, const Dim &other, Lanes threshold) {
  Lanes common = 1, areas[] = {1, 1};
  for (int64_t axis : {0, 1}) {
    Lanes lows[2], highs[2];
    for (auto [box, low, high, area] :
         llvm::zip_equal(Index{one, other}, lows, highs, areas)) {
      low = b.read(boxes, {row, box, axis});
      high = b.read(boxes, {row, box, axis + 2});
      area = area * (high - low);
    }
    Lanes end = atMost(highs[0], highs[1]);
    common = common * atLeast(end - atLeast(lows[0], lows[1]), 0);
  }
  Lanes ratio = common / (areas[0] + areas[1] - common);
  return (common > 0) & (ratio > threshold);
}

Array convert(LinalgBuilder &b, SuppressOp op) {
  Array boxes = b.get(op.getBoxes()), candidates = b.get(op.getCandidates());
  Lanes threshold = b.read(b.get(op.getThreshold()), {});
  Lanes limit = toIndex(b.read(b.get(op.getLimit()), {}));
  const Dim &length = candidates.shape[1];
  Type word = b.code.getI64Type();

  Lanes carried[3];
  auto &[state, list, count] = carried;
  CarriedTensor result(b, b.empty(candidates.shape, candidates.element), state);
  b.space.loop(candidates.shape[0], state, [&](const Dim &row) {
    CarriedTensor kept(b, b.empty(length, word), list);
    count = b.space.evaluate(0);
    b.space.loop(length, carried, [&](const Dim &i) {
      Lanes keeps = b.read(candidates, {row, i}) & (count < limit);
      Dim earlier = b.space.name(count, length);
      b.code.when(keeps, keeps, [&] {
        b.space.loop(earlier, keeps, [&](const Dim &j) {
          Dim other = b.name(toIndex(kept.read(j)));
          keeps = keeps & ~boxesOverlap(b, boxes, row, other, i, threshold);
        });
      });
      // The next box overwrites this one unless it is counted.
      kept.write(earlier, fromIndex(b.space.evaluate(i), word));
      result.write({row, i}, keeps);
      count = count + toIndex(keeps);
    });
  });
  return result.get();
}

} // namespace oc::exporting
