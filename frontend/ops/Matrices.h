// The matrix product that several operators share.

#pragma once

#include "frontend/Builder.h"

namespace oc::frontend {

/// numpy's `matmul`: batch axes broadcast, and either side may be a vector.
Tensor matMul(Builder &b, Tensor lhs, Tensor rhs);

} // namespace oc::frontend
