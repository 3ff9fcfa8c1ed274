// Kernels that update an operand where it lies, if a call gives them one buffer
// as both that and their result.

#pragma once

#include "dialects/nn/Ops.h"

namespace oc {

/// The number of that operand, if `kernel` is such a one.
std::optional<unsigned> findUpdatedOperand(nn::KernelOp kernel);

/// A symbol that the entry function defines for each launch of such a kernel.
nn::Dim inPlaceSymbol();
/// The condition that the two have one buffer in this launch.
nn::Dim isInPlace();

/// True if `use` is the last one of its value, under any shape.
bool isLastUse(OpOperand &use);

} // namespace oc
