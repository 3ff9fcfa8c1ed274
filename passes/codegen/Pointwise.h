// What each pointwise op of the `nn` dialect computes.

#pragma once

#include "passes/codegen/Number.h"

namespace oc::codegen {

/// The result of `op` for these elements of its operands.
Number computePointwise(Operation *op, ArrayRef<Number> operands);

} // namespace oc::codegen
