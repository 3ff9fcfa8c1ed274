// The matrix product that several operators share.

#pragma once

#include "frontend/builder/GraphBuilder.h"

namespace oc::frontend {

/// numpy's `matmul`: batch axes broadcast, and either side may be a vector.
Tensor matMul(GraphBuilder &b, Tensor lhs, Tensor rhs);

} // namespace oc::frontend
