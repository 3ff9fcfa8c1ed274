// The emitters of matmuls and direct convolutions.

#pragma once

#include "passes/codegen/elements/KernelEmitter.h"

namespace oc::codegen {

/// Register tiles, whose vectors run along the columns.
void emitTiledMatMul(KernelEmitter &kernel);

/// Vectors run along the depth. The columns are few, and their number is fixed.
void emitNarrowMatMul(KernelEmitter &kernel);

/// The weights are read packed, a panel at a time.
void emitBlockMatMul(KernelEmitter &kernel, nn::BlockMatMulOp op);

} // namespace oc::codegen
