// What each pointwise op of the `nn` dialect computes.

#pragma once

#include "dialects/nn/Ops.h"
#include "passes/codegen/builder/Lanes.h"

namespace oc::codegen {

/// The result of `op` for these elements of its operands.
Lanes computePointwise(Operation *op, ArrayRef<Lanes> operands);

/// True for a cast to bf16 that takes one instruction.
bool isQuickRounding(Operation *op, const Cpu &target);

/// The quantization that `op` only undoes, or null.
nn::QuantizeOp findUndone(Operation *op);
/// The value of both from the former's operands, with no integers in between.
Lanes computeRoundTrip(nn::QuantizeOp op, ArrayRef<Lanes> operands);

/// The `value` and the `gate` of an `op` that is `value * sigmoid(gate)`, or
/// nulls.
std::pair<Value, Value> matchGated(Operation *op);
/// That product as one division.
Lanes computeGated(Lanes value, Lanes gate);

} // namespace oc::codegen
