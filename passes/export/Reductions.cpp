// Reductions and matrix products, and what convolutions share with them.

#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/elements/Reduction.h"
#include "passes/export/Converters.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace oc::exporting {

using namespace nn;

template <typename FloatOp, typename SignedOp, typename UnsignedOp>
static Lanes extreme(Lanes x, Lanes y) {
  if (x.isFloat())
    return x.with(FloatOp::create(x.code(), x.value(), y.value()));
  if (x.isUnsigned())
    return x.with(UnsignedOp::create(x.code(), x.value(), y.value()));
  return x.with(SignedOp::create(x.code(), x.value(), y.value()));
}

Lanes accumulate(Reduction kind, Lanes total, Lanes x) {
  // Upstream recognizes a reduction only if it is a single op.
  if (kind == Reduction::Max)
    return extreme<arith::MaximumFOp, arith::MaxSIOp, arith::MaxUIOp>(total, x);
  if (kind == Reduction::Min)
    return extreme<arith::MinimumFOp, arith::MinSIOp, arith::MinUIOp>(total, x);
  return codegen::combine(kind, total, x);
}

Array startReduction(LinalgBuilder &b, Reduction kind, ArrayRef<Dim> shape,
                     Type element) {
  return b.full(shape, computeType(element),
                codegen::identityOf(b.code, kind, element).value());
}

Array finishReduction(LinalgBuilder &b, const Array &totals, Type element) {
  if (totals.element == element)
    return totals;
  return b.generic(b.empty(totals.shape, element),
                   Access{totals, b.counters(totals.rank())}, 0,
                   [&](ValueRange stored) {
                     return b.encode({b.code, stored[0]}, element);
                   });
}

Array reduce(LinalgBuilder &b, Reduction kind, const Array &totals,
             ArrayRef<Access> inputs, size_t reductions) {
  return b.generic(totals, inputs, reductions, [&](ValueRange stored) {
    Lanes total = b.decode(stored.back(), totals.element);
    Lanes x = b.decode(stored.front(), inputs.front().array.element);
    return accumulate(kind, total, x).value();
  });
}

Array contract(LinalgBuilder &b, const Array &sums, ArrayRef<Access> factors,
               size_t reductions) {
  return b.generic(sums, factors, reductions, [&](ValueRange stored) {
    Lanes term;
    for (auto [factor, value] : llvm::zip(factors, stored)) {
      Lanes x =
          codegen::castTo(b.decode(value, factor.array.element), sums.element);
      term = term ? term * x : x;
    }
    return (b.decode(stored.back(), sums.element) + term).value();
  });
}

bool suitsNamedOp(const Array &totals, ArrayRef<Array> inputs) {
  return llvm::all_of(inputs, [&](const Array &input) {
    return input.element == totals.element && !input.isEmpty();
  });
}

Array convert(LinalgBuilder &b, ReduceOp op) {
  Array input = b.get(op.getInput());
  ArrayRef<int64_t> axes = op.getAxes();
  Shape kept;
  SmallVector<AffineExpr> index;
  size_t nextReduced = input.rank() - axes.size();
  for (auto [axis, size] : llvm::enumerate(input.shape)) {
    bool isReduced = llvm::is_contained(axes, static_cast<int64_t>(axis));
    index.push_back(
        b.code.getAffineDimExpr(isReduced ? nextReduced++ : kept.size()));
    if (!isReduced)
      kept.push_back(size);
  }
  Array start = startReduction(b, op.getKind(), kept, input.element);
  Array totals =
      reduce(b, op.getKind(), start, Access{input, index}, axes.size());
  return reshape(b, finishReduction(b, totals, input.element),
                 shapeOf(op.getType()));
}

Array convert(LinalgBuilder &b, MatMulOp op) {
  Array lhs = b.get(op.getLhs()), rhs = b.get(op.getRhs());
  Type element = op.getType().getElementType();
  Array sums =
      startReduction(b, Reduction::Sum, shapeOf(op.getType()), element);
  size_t rank = sums.rank();
  if (rank <= 3 && rhs.rank() == rank && suitsNamedOp(sums, {lhs, rhs})) {
    SmallVector<Value> factors{lhs.value, rhs.value};
    Operation *named =
        rank == 2 ? linalg::MatmulOp::create(b.code, factors, sums.value)
                        .getOperation()
                  : linalg::BatchMatmulOp::create(b.code, factors, sums.value);
    sums.value = named->getResult(0);
  } else {
    AffineExpr column = b.code.getAffineDimExpr(rank - 1),
               depth = b.code.getAffineDimExpr(rank);
    Access left{lhs, b.counters(rank - 1)},
        right{rhs, b.counters(rhs.rank() - 2)};
    left.index.push_back(depth);
    right.index.append({depth, column});
    sums = contract(b, sums, {left, right}, 1);
  }
  return finishReduction(b, sums, element);
}

} // namespace oc::exporting
