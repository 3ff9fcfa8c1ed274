#include "frontend/builder/IndexLimit.h"

#include "dialects/nn/Constants.h"
#include "dialects/nn/Queries.h"

#include "llvm/ADT/TypeSwitch.h"

namespace oc::frontend {

using namespace nn;
using Limit = std::optional<Dim>;

/// The search gives up after this many ops on a path, not counting views.
constexpr int maxLimitDepth = 8;

static Limit limitOfConstant(DenseElementsAttr dense) {
  uint64_t highest = 0;
  for (const APInt &value : dense.getValues<APInt>()) {
    highest = std::max(highest, value.getZExtValue());
    if (dense.isSplat())
      break;
  }
  return highest < INT32_MAX ? Limit(int64_t(highest) + 1) : std::nullopt;
}

static Limit limitOf(Tensor x, int depth) {
  x = stripViews(x);
  if (x.isBool())
    return 2;
  Type type = x.elementType();
  if (!x.getDefiningOp() || depth == maxLimitDepth ||
      !(type.isSignlessInteger(32) || type.isSignlessInteger(64)))
    return std::nullopt;
  if (DenseElementsAttr dense = matchDense(x))
    return limitOfConstant(dense);
  auto of = [&](Value operand) { return limitOf(operand, depth + 1); };
  return TypeSwitch<Operation *, Limit>(x.getDefiningOp())
      .Case([&](IotaOp) { return x.size(0); })
      .Case([](SortOp sort) { return Tensor(sort.getInput()).size(1); })
      .Case([&](GatherOp gather) { return of(gather.getInput()); })
      .Case([&](CastOp cast) {
        Limit limit = of(cast.getInput());
        return limit && (type.isInteger(64) || limit->bounds().high < INT32_MAX)
                   ? limit
                   : std::nullopt;
      })
      .Case([&](SelectOp select) {
        Limit first = of(select->getOperand(1)),
              second = of(select->getOperand(2));
        return first && second ? Limit(max(*first, *second)) : std::nullopt;
      })
      .Case([&](ReduceOp reduce) {
        bool picksOne = reduce.getKind() == Reduction::Min ||
                        reduce.getKind() == Reduction::Max;
        return picksOne && reduce.getTerms().bounds().low > 0
                   ? of(reduce.getInput())
                   : std::nullopt;
      })
      .Default([](Operation *) { return std::nullopt; });
}

Limit indexLimit(Tensor x) { return limitOf(x, 0); }

} // namespace oc::frontend
