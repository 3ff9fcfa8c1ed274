// Sums whose vectors run along the depth, and whose lanes are added at the end.

#pragma once

#include "passes/codegen/matmul/MatMulOperands.h"

namespace oc::codegen {

using ColumnReader =
    function_ref<Lanes(const Index &step, int64_t column, Mask)>;

/// The sums for `height` rows from `firstRow` on, in row-major order. Rows past
/// the last one repeat it.
SmallVector<Lanes> computeDots(KernelEmitter &kernel, MatMulOperands &factors,
                               const Dim &batch, const Dim &firstRow,
                               int64_t height, int64_t columns,
                               ColumnReader readRight);

} // namespace oc::codegen
