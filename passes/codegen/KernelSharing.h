// Makes kernels that compute alike equal, so that they can share a function.

#pragma once

#include "dialects/nn/Ops.h"

namespace oc::codegen {

/// Equal for kernels that differ only in their operands, places and locations,
/// and in what their `symbols` are called.
using Structure = SmallVector<uintptr_t>;
Structure structureOf(nn::KernelOp kernel, ArrayRef<nn::Dim> symbols);

/// Orders the ops and operands as the results first need them. A value that
/// several layers share comes elsewhere in the first of them.
void sortBody(nn::KernelOp kernel);

/// Where kernels differ only in scalar constants, as quantized layers do in
/// their scales, those become operands.
void passScalars(ArrayRef<nn::KernelOp> kernels);

} // namespace oc::codegen
