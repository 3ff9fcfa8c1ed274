// The loop structures that a kernel can have. Each emits the kernel's tasks.

#pragma once

#include "passes/codegen/matmul/MatMulOperands.h"

namespace oc::codegen {

/// Chooses one of those below. With `plain` it is the loop nest, if possible.
void emitSchedule(KernelEmitter &kernel, bool plain);

/// Visits the domain in order, and computes each element by itself. It serves
/// any kernel without a composite anchor.
void emitLoopNest(KernelEmitter &kernel);

/// For an anchor that combines trailing axes: vectors run along those axes.
void emitRowReductions(KernelEmitter &kernel, nn::ReduceOp op);
void emitRowReductions(KernelEmitter &kernel, nn::SoftmaxOp op);
void emitRowReductions(KernelEmitter &kernel, nn::NormalizeOp op);

/// Register tiles, whose vectors run along the columns.
void emitTiledMatMul(KernelEmitter &kernel, MatMulOperands &factors);

/// Vectors run along the depth. The columns are few, and their number is fixed.
void emitNarrowMatMul(KernelEmitter &kernel, MatMulOperands &factors);

/// Vectors run along the channels. The window's last size is fixed.
void emitStencil(KernelEmitter &kernel, nn::ConvOp op);
void emitStencil(KernelEmitter &kernel, nn::PoolOp op);

void emitWinograd(KernelEmitter &kernel, nn::WinogradOp op);

void emitScan(KernelEmitter &kernel, nn::ScanOp op);
void emitScatter(KernelEmitter &kernel, nn::ScatterOp op);
void emitSort(KernelEmitter &kernel, nn::SortOp op);
void emitNonMaxSuppression(KernelEmitter &kernel, nn::SuppressOp op);

/// Both products and the softmax for a strip of queries at a time, so that the
/// scores never leave the cache.
void emitAttention(KernelEmitter &kernel, nn::AttentionOp op);

} // namespace oc::codegen
