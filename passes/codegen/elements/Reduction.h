// Loops that combine many elements into one.

#pragma once

#include "dialects/nn/Dialect.h"
#include "dialects/nn/Ops.h"
#include "passes/codegen/builder/IndexSpace.h"

namespace oc::codegen {

/// The result of reducing no elements of the `nn` type `element`.
Lanes identityOf(FunctionBuilder &code, nn::Reduction kind, Type element);
/// How a pooling combines its taps.
inline nn::Reduction reductionOf(nn::PoolOp pool) {
  return pool.getKind() == nn::Pooling::Sum ? nn::Reduction::Sum
                                            : nn::Reduction::Max;
}

Lanes combine(nn::Reduction kind, Lanes a, Lanes b);

/// Each lane's reduction of `term(i)` for `i` in `[0, count)`. `identity` has
/// the shape of the result. A long sum is added in runs, whose totals are added
/// in turn, so that its rounding error stays small.
Lanes reduceLoop(IndexSpace &space, nn::Reduction kind, Lanes identity,
                 const Dim &count, function_ref<Lanes(Dim)> term);
/// The same with a loop for each axis of `shape`.
Lanes reduceLoops(IndexSpace &space, nn::Reduction kind, Lanes identity,
                  ArrayRef<Dim> shape, function_ref<Lanes(Index)> term);

/// The scalar reduction of `term(i, mask)` for all `i` in `[0, count)`, a
/// vector of them at a time.
Lanes reduceRow(IndexSpace &space, nn::Reduction kind, Type element,
                const Dim &count, function_ref<Lanes(Dim, Mask)> term);

} // namespace oc::codegen
