// The loop structures that a kernel can have. Each emits the kernel's tasks.

#pragma once

#include "passes/codegen/Kernel.h"

namespace oc::codegen {

/// Visits the domain in order, and computes each element by itself. It serves
/// any kernel without a composite anchor.
void emitLoopNest(Kernel &kernel);

/// For an anchor that combines trailing axes: vectors run along those axes.
void emitRows(Kernel &kernel, nn::ReduceOp op);
void emitRows(Kernel &kernel, nn::SoftmaxOp op);
void emitRows(Kernel &kernel, nn::NormalizeOp op);

/// Register tiles. A convolution's groups must fill whole vectors.
void emitTiles(Kernel &kernel, nn::MatMulOp op);
void emitTiles(Kernel &kernel, nn::ConvOp op);

/// Both products and the softmax for a strip of queries at a time, so that the
/// scores never leave the cache.
void emitAttention(Kernel &kernel, nn::AttentionOp op);

} // namespace oc::codegen
