// What each pointwise op of the `nn` dialect computes.

#pragma once

#include "passes/codegen/builder/Lanes.h"

namespace oc::codegen {

/// The result of `op` for these elements of its operands.
Lanes computePointwise(Operation *op, ArrayRef<Lanes> operands);

/// True for a cast to bf16 that takes one instruction.
bool isQuickRounding(Operation *op, const Cpu &target);

} // namespace oc::codegen
