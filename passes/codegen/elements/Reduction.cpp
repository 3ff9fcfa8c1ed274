#include "passes/codegen/elements/Reduction.h"

#include "passes/target/Tuning.h"

namespace oc::codegen {

using nn::Reduction;

Lanes identityOf(FunctionBuilder &code, Reduction kind, Type element) {
  if (kind == Reduction::Sum || kind == Reduction::Product)
    return Lanes::of(code, element, int(kind == Reduction::Product));
  bool lowest = kind == Reduction::Max;
  if (isa<FloatType>(element))
    return Lanes::of(code, element, lowest ? -HUGE_VAL : HUGE_VAL);
  unsigned width = element.getIntOrFloatBitWidth();
  if (element.isUnsignedInteger())
    return Lanes::of(code, element, lowest ? 0 : -1);
  return Lanes::of(code, element,
                   lowest ? llvm::minIntN(width) : llvm::maxIntN(width));
}

Lanes combine(Reduction kind, Lanes a, Lanes b) {
  if (kind == Reduction::Sum)
    return a + b;
  if (kind == Reduction::Product)
    return a * b;
  return kind == Reduction::Max ? maximum(a, b) : minimum(a, b);
}

Lanes reduceLoop(IndexSpace &space, Reduction kind, Lanes identity,
                 const Dim &count, function_ref<Lanes(Dim)> term) {
  auto run = [&](const Dim &length, function_ref<Lanes(Dim)> part) {
    Lanes total = identity;
    space.loop(length, total,
               [&](const Dim &i) { total = combine(kind, total, part(i)); });
    return total;
  };
  if (kind != Reduction::Sum || !identity.isFloat() ||
      count.bounds().high <= tuning::sumRunLength)
    return run(count, term);
  return run(nn::ceilDiv(count, tuning::sumRunLength), [&](const Dim &number) {
    Dim first = number * tuning::sumRunLength;
    return run(nn::min(count - first, tuning::sumRunLength),
               [&](const Dim &i) { return term(first + i); });
  });
}

Lanes reduceLoops(IndexSpace &space, Reduction kind, Lanes identity,
                  ArrayRef<Dim> shape, function_ref<Lanes(Index)> term) {
  if (shape.empty())
    return term({});
  return reduceLoops(space, kind, identity, shape.drop_back(),
                     [&](const Index &outer) {
                       return reduceLoop(space, kind, identity, shape.back(),
                                         [&](const Dim &i) {
                                           return term(nn::join(outer, i));
                                         });
                     });
}

/// NaN is looked for on the side, so that each vector waits for one
/// instruction.
static Lanes findExtreme(IndexSpace &space, Reduction kind, Lanes identity,
                         const Dim &count,
                         function_ref<Lanes(Dim, Mask)> term) {
  auto better = kind == Reduction::Max ? atLeast : atMost;
  Lanes found[] = {identity, identity};
  auto &[best, nans] = found;
  space.vectorLoop(count, found, [&](const Dim &i, Mask mask) {
    Lanes x = term(i, mask);
    x = mask ? select(mask, x, identity) : x;
    best = better(best, x);
    nans = select(isNan(x), x, nans);
  });
  return select(anyLane(isNan(nans)), std::numeric_limits<double>::quiet_NaN(),
                combineLanes(best, better));
}

Lanes reduceRow(IndexSpace &space, Reduction kind, Type element,
                const Dim &count, function_ref<Lanes(Dim, Mask)> term) {
  int64_t lanes = space.code.lanes;
  Lanes identity = splat(identityOf(space.code, kind, element));
  if (identity.isFloat() && (kind == Reduction::Max || kind == Reduction::Min))
    return findExtreme(space, kind, identity, count, term);
  Dim whole = nn::floorDiv(count, lanes), rest = count - whole * lanes;
  Lanes total =
      reduceLoop(space, kind, identity, whole, [&](const Dim &vector) {
        return term(vector * lanes + space.lane(), {});
      });
  space.when(nn::isLess(0, rest), total, [&] {
    Mask mask = space.below(space.lane(), rest);
    Lanes last = term(whole * lanes + space.lane(), mask);
    total = combine(kind, total, select(mask, last, identity));
  });
  return combineLanes(total,
                      [&](Lanes a, Lanes b) { return combine(kind, a, b); });
}

} // namespace oc::codegen
