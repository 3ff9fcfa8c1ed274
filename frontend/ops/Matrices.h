// The linear algebra that several operators share.

#pragma once

#include "frontend/builder/GraphBuilder.h"

namespace oc::frontend {

/// numpy's `matmul`: batch axes broadcast, and either side may be a vector.
Tensor matMul(GraphBuilder &b, Tensor lhs, Tensor rhs);

/// Requires that the last two axes of `x` are equal, and returns it widened, as
/// `[count, size, size]`.
Tensor squareMatrices(GraphBuilder &b, Tensor x);

/// The choice of a pivot for one step of an elimination: the largest element of
/// column `step` in each of `[count, rows, columns]`, from row `step` down.
struct Pivoting {
  Pivoting(GraphBuilder &b, Tensor matrices, const Dim &step);

  /// The pivot's row and that row's position, both with three axes.
  Tensor row, position;
  /// The matrices with row `step` in the place of the pivot's.
  Tensor others;
};

} // namespace oc::frontend
