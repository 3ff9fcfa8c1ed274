// Loops that combine many elements into one.

#pragma once

#include "dialects/nn/Dialect.h"
#include "dialects/nn/Ops.h"
#include "passes/codegen/IndexSpace.h"

namespace oc::codegen {

/// The result of reducing no elements of the `nn` type `element`.
Number identityOf(Code &code, nn::Reduction kind, Type element);
/// How a pooling combines its taps.
inline nn::Reduction reductionOf(nn::PoolOp pool) {
  return pool.getKind() == nn::Pooling::Sum ? nn::Reduction::Sum
                                            : nn::Reduction::Max;
}

Number combine(nn::Reduction kind, Number a, Number b);

/// Each lane's reduction of `term(i)` for `i` in `[0, count)`. `identity` has
/// the shape of the result. A long sum is added in runs, whose totals are added
/// in turn, so that its rounding error stays small.
Number reduceLoop(IndexSpace &space, nn::Reduction kind, Number identity,
                  const Dim &count, function_ref<Number(Dim)> term);
/// The same with a loop for each axis of `shape`.
Number reduceLoops(IndexSpace &space, nn::Reduction kind, Number identity,
                   ArrayRef<Dim> shape, function_ref<Number(Index)> term);

/// The scalar reduction of `term(i, mask)` for all `i` in `[0, count)`, a
/// vector of them at a time.
Number reduceRow(IndexSpace &space, nn::Reduction kind, Type element,
                 const Dim &count, function_ref<Number(Dim, Mask)> term);

} // namespace oc::codegen
