#include "passes/codegen/Reduction.h"

namespace oc::codegen {

using nn::Reduction;

Number identityOf(Code &code, Reduction kind, Type element) {
  if (kind == Reduction::Sum || kind == Reduction::Product)
    return Number::of(code, element, int(kind == Reduction::Product));
  bool lowest = kind == Reduction::Max;
  if (isa<FloatType>(element))
    return Number::of(code, element, lowest ? -HUGE_VAL : HUGE_VAL);
  unsigned width = element.getIntOrFloatBitWidth();
  if (element.isUnsignedInteger())
    return Number::of(code, element, lowest ? 0 : -1);
  return Number::of(code, element,
                    lowest ? llvm::minIntN(width) : llvm::maxIntN(width));
}

Number combine(Reduction kind, Number a, Number b) {
  if (kind == Reduction::Sum)
    return a + b;
  if (kind == Reduction::Product)
    return a * b;
  return kind == Reduction::Max ? maximum(a, b) : minimum(a, b);
}

Number reduceLoop(IndexSpace &space, Reduction kind, Number identity,
                  const Dim &count, function_ref<Number(Dim)> term) {
  auto run = [&](const Dim &length, function_ref<Number(Dim)> part) {
    Number total = identity;
    space.loop(length, total,
               [&](const Dim &i) { total = combine(kind, total, part(i)); });
    return total;
  };
  if (kind != Reduction::Sum || !identity.isFloat() ||
      count.bounds().high <= Target::sumRunLength)
    return run(count, term);
  return run(nn::ceilDiv(count, Target::sumRunLength), [&](const Dim &number) {
    Dim first = number * Target::sumRunLength;
    return run(nn::min(count - first, Target::sumRunLength),
               [&](const Dim &i) { return term(first + i); });
  });
}

Number reduceLoops(IndexSpace &space, Reduction kind, Number identity,
                   ArrayRef<Dim> shape, function_ref<Number(Index)> term) {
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

Number reduceRow(IndexSpace &space, Reduction kind, Type element,
                 const Dim &count, function_ref<Number(Dim, Mask)> term) {
  int64_t lanes = space.code.lanes;
  Number identity = splat(identityOf(space.code, kind, element));
  Dim whole = nn::floorDiv(count, lanes), rest = count - whole * lanes;
  Number total =
      reduceLoop(space, kind, identity, whole, [&](const Dim &vector) {
        return term(vector * lanes + space.lane(), {});
      });
  space.when(nn::isLess(0, rest), total, [&] {
    Mask mask = space.below(space.lane(), rest);
    Number last = term(whole * lanes + space.lane(), mask);
    total = combine(kind, total, select(mask, last, identity));
  });
  return combineLanes(total,
                      [&](Number a, Number b) { return combine(kind, a, b); });
}

} // namespace oc::codegen
