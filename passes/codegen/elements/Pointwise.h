// What each pointwise op of the `nn` dialect computes.

#pragma once

#include "passes/codegen/builder/Lanes.h"

namespace oc::codegen {

/// The result of `op` for these elements of its operands.
Lanes computePointwise(Operation *op, ArrayRef<Lanes> operands);

} // namespace oc::codegen
