#include "passes/codegen/kernels/AttentionHead.h"

#include "dialects/nn/AttentionParts.h"
#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/elements/MathFunctions.h"
#include "passes/codegen/elements/Reduction.h"
#include "passes/target/Tuning.h"

namespace oc::codegen {

using namespace nn;

AttentionHead::AttentionHead(KernelEmitter &kernel, int64_t maxRows)
    : kernel(kernel), space(kernel.space) {
  Operation *anchor = kernel.op.getAnchor();
  query = anchor->getOperand(0);
  key = anchor->getOperand(1);
  value = anchor->getOperand(2);
  if (auto op = dyn_cast<PartialAttentionOp>(anchor)) {
    isPartial = true;
    parts = kernel.domain().size(-2);
    bias = op.getBias();
    firsts = op.getFirsts();
    ends = op.getEnds();
    scale = op.getScale().convertToDouble();
    cap = op.getCap().convertToDouble();
  } else {
    auto whole = cast<AttentionOp>(anchor);
    bias = whole.getBias();
    scale = whole.getScale().convertToDouble();
    zeroesNans = whole.getZeroNans();
  }
  type = computeType(query.elementType());
  batch = Shape(ArrayRef(query.shape()).drop_back(2));
  queries.pitch =
      ceilDiv(query.size(-1), kernel.code.lanes) * kernel.code.lanes;
  queries.buffer = kernel.allocateScratch(type, maxRows * queries.pitch);
  sights = kernel.allocateScratch(kernel.code.getI64Type(), 2 * maxRows);
  peaks = kernel.allocateScratch(type, maxRows + kernel.code.lanes);
  totals = kernel.allocateScratch(type, maxRows);
  corrections = kernel.allocateScratch(type, maxRows + kernel.code.lanes);
}

KeySpan AttentionHead::name(const Bounds &bounds) {
  Dim limit = key.size(-1) + 1, first = space.name(bounds[0], limit);
  return {first, first + space.name(bounds[1] - bounds[0], limit)};
}

AttentionHead::Bounds AttentionHead::findSight(const Dim &row,
                                               const KeySpan &span) {
  Lanes first = space.evaluate(span.first), end = space.evaluate(span.end);
  if (!isPartial)
    return {first, end};
  auto given = [&](Tensor x) {
    return toIndex(kernel.elements.get(x, join(index, row)));
  };
  first = atMost(atLeast(given(firsts), first), end);
  return {first, atMost(atLeast(given(ends), first), end)};
}

/// Beside any key with a larger bias, one with this has the weight zero, unless
/// their products differ by more than 10^22.
constexpr double hidingBias = -1e30;

void AttentionHead::skipHidden(const Dim &row, Bounds &sight) {
  int64_t lanes = kernel.code.lanes;
  Bounds kept = sight;
  auto hidesVector = [&](Lanes start) {
    Lanes hides = Lanes::of(kernel.code, kernel.code.getI1Type(), 0);
    kernel.code.when(kept[1] - kept[0] >= lanes, hides, [&] {
      Dim column = space.name(start, key.size(-1) - lanes + 1) + space.lane();
      hides = ~anyLane(~(read(bias, row, column, {}) <= hidingBias));
    });
    return hides;
  };
  kernel.code.loopWhile(
      kept[1], [&] { return hidesVector(kept[1] - lanes); },
      [&] { kept[1] = kept[1] - lanes; });
  kernel.code.loopWhile(
      kept[0], [&] { return hidesVector(kept[0]); },
      [&] { kept[0] = kept[0] + lanes; });
  // A row keeps all its keys unless a whole vector shows that it sees some.
  kept[0] = atMost(kept[0], sight[1] - lanes);
  kept[1] = atLeast(kept[1], kept[0] + lanes);
  Lanes seesAny = Lanes::of(kernel.code, kernel.code.getI1Type(), 0);
  kernel.code.when(sight[0] <= kept[0], seesAny,
                   [&] { seesAny = ~hidesVector(kept[0]); });
  for (auto [bound, narrower] : llvm::zip_equal(sight, kept))
    bound = select(seesAny, narrower, bound);
}

AttentionHead::Bounds AttentionHead::unite(const Dim &count,
                                           function_ref<Bounds(Dim)> sightOf) {
  Bounds all{space.evaluate(key.size(-1)), space.evaluate(0)};
  space.loop(count, all, [&](const Dim &row) {
    auto [first, end] = sightOf(row);
    Lanes seesAny = first < end;
    all = {select(seesAny, atMost(all[0], first), all[0]),
           select(seesAny, atLeast(all[1], end), all[1])};
  });
  return {atMost(all[0], all[1]), all[1]};
}

KeySpan AttentionHead::findAllKeys() {
  KeySpan all{0, key.size(-1)};
  if (!isPartial)
    return all;
  return name(unite(query.size(-2),
                    [&](const Dim &row) { return findSight(row, all); }));
}

KeySpan AttentionHead::begin(const Strip &strip, const KeySpan &span,
                             bool readsBias) {
  space.loop(strip.count, {}, [&](const Dim &row) {
    space.vectorLoop(query.size(-1), {}, [&](const Dim &i, Mask mask) {
      Lanes x = read(query, strip.first + row, i, mask);
      queries.buffer.store(row * queries.pitch + i,
                           mask ? select(mask, x, 0) : x);
    });
    peaks.store(row, Lanes::of(kernel.code, type, lowestPeak(type)));
    totals.store(row, Lanes::of(kernel.code, type, 0));
  });
  Dim skips =
      readsBias && bias ? isLess(tuning::minSkippingKeys - 1, key.size(-1)) : 0;
  hasSights = isPartial || skips != 0;
  if (!hasSights)
    return span;
  return name(unite(strip.count, [&](const Dim &row) {
    Bounds sight = findSight(strip.first + row, span);
    space.when(skips, sight, [&] { skipHidden(strip.first + row, sight); });
    for (int64_t side : {0, 1})
      sights.store(2 * row + side,
                   fromIndex(sight[side], kernel.code.getI64Type()));
    return sight;
  }));
}

/// An empty one is moved into the strip's `span`.
KeySpan AttentionHead::sightAt(const Dim &row, const KeySpan &span) {
  if (!hasSights)
    return span;
  auto bound = [&](int64_t side) {
    return atMost(atLeast(toIndex(sights.load(2 * row + side)),
                          space.evaluate(span.first)),
                  space.evaluate(span.end));
  };
  return name({bound(0), bound(1)});
}

Lanes AttentionHead::score(Lanes product, const Dim &row, const Dim &column,
                           Mask mask) {
  Lanes x = cap > 0 ? tanh(product * (scale / cap)) * cap : product * scale;
  return bias ? x + read(bias, row, column, mask) : x;
}

void AttentionHead::weigh(const Strip &strip, const KeySpan &span,
                          const ScratchRows &scores, const Dim &origin) {
  const Buffer &buffer = scores.buffer;
  auto clear = [&](const Dim &row, const KeySpan &keys) {
    space.vectorLoop(keys.length(), {}, [&](const Dim &i, Mask mask) {
      Dim place = row * scores.pitch + keys.first - origin + i;
      Lanes zero = Lanes::of(kernel.code, type, 0);
      buffer.store(place, mask ? select(mask, zero, buffer.load(place)) : zero);
    });
  };
  // Two loops over the rows, so that one row's latency overlaps the next's
  // work.
  space.loop(strip.count, {}, [&](const Dim &row) {
    KeySpan sight = sightAt(row, span);
    Dim start = row * scores.pitch + sight.first - origin;
    Lanes before = peaks.load(row), peak = splat(before);
    space.vectorLoop(sight.length(), peak, [&](const Dim &i, Mask mask) {
      Lanes x = score(buffer.load(start + i), strip.first + row,
                      sight.first + i, mask);
      buffer.store(start + i, x);
      // A NaN need not win here, since it spreads through the sum.
      peak = atLeast(peak, mask ? select(mask, x, peak) : x);
    });
    peak = combineLanes(peak, atLeast);
    peaks.store(row, peak);
    corrections.store(row, before - peak);
  });
  space.loop(
      ceilDiv(strip.count, kernel.code.lanes), {}, [&](const Dim &vector) {
        Dim rows = vector * kernel.code.lanes + space.lane();
        corrections.store(rows, expOfNonPositive(corrections.load(rows)));
      });
  space.loop(strip.count, {}, [&](const Dim &row) {
    KeySpan sight = sightAt(row, span);
    Dim start = row * scores.pitch + sight.first - origin;
    Lanes peak = peaks.load(row);
    Lanes total = reduceRow(
        space, Reduction::Sum, type, sight.length(), [&](const Dim &i, Mask) {
          Lanes weight = expOfNonPositive(buffer.load(start + i) - peak);
          buffer.store(start + i, weight);
          return weight;
        });
    clear(row, {span.first, sight.first});
    clear(row, {sight.end, span.end});
    totals.store(row, multiplyAdd(totals.load(row), correctionOf(row), total));
  });
}

void AttentionHead::finish(const Strip &strip, const ScratchRows &sums,
                           const Dim &part, const Dim &isEmpty) {
  Dim size = value.size(-1);
  space.loop(strip.count, {}, [&](const Dim &row) {
    Index place = join(index, strip.first + row);
    Lanes total = totals.load(row);
    // A row that sees nothing has the weights 0 / 0, unless it has none at all.
    Lanes factor = 1 / total,
          isZero = zeroesNans ? ~(total > 0) : ~space.isTrue(key.size(-1));
    auto store = [&](const Dim &i, Lanes x, double ifEmpty, Mask mask) {
      kernel.finish(join(place, {part, i}),
                    select(space.isTrue(isEmpty), ifEmpty, x), mask);
    };
    space.vectorLoop(size, {}, [&](const Dim &i, Mask mask) {
      Lanes sum = sums.buffer.load(row * sums.pitch + i);
      if (isPartial)
        return store(i, sum, 0, mask);
      kernel.finish(
          join(place, i),
          roundTo(select(isZero, 0, sum * factor), query.elementType()), mask);
    });
    if (isPartial) {
      store(size, total, 0, {});
      store(size + 1, peaks.load(row), lowestPeak(type), {});
    }
  });
}

} // namespace oc::codegen
