// The inner loop of a product that leaves out the terms whose left factor is
// zero. A tile is then one row high, and each of its products needs a load.

#pragma once

#include "passes/codegen/matmul/MatMulOperands.h"

namespace oc::codegen {

/// Runs `body`, which updates `sums`, for each of the first `count` elements of
/// `row` that is not zero, in their order.
void forEachNonzero(IndexSpace &space, const Dim &count,
                    const MatMulOperands::RowReader &row,
                    MutableArrayRef<Lanes> sums, function_ref<void(Dim)> body);

} // namespace oc::codegen
