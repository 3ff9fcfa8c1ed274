// The emitters of all but matrix products. Each generates a kernel's tasks as
// its schedule says, which `checkSchedule` must have accepted.

#pragma once

#include "passes/codegen/elements/KernelEmitter.h"

namespace oc::codegen {

/// Visits the domain in order, and computes each element by itself.
void emitLoopNest(KernelEmitter &kernel);

/// For operands that are contiguous along other axes than the result.
void emitTransposition(KernelEmitter &kernel);

/// For an anchor that combines trailing axes: vectors run along those axes.
void emitRowReductions(KernelEmitter &kernel);

/// For a pooling or a convolution: vectors run along the channels.
void emitStencil(KernelEmitter &kernel);

void emitWinograd(KernelEmitter &kernel, nn::WinogradOp op);

/// Both products and the softmax for a strip of queries or a part of the keys
/// at a time, so that the scores never leave the cache.
void emitAttention(KernelEmitter &kernel);

void emitAppend(KernelEmitter &kernel, nn::AppendOp op);
void emitNonZero(KernelEmitter &kernel, nn::NonZeroOp op);
void emitScan(KernelEmitter &kernel, nn::ScanOp op);
void emitScatter(KernelEmitter &kernel, nn::ScatterOp op);
void emitSort(KernelEmitter &kernel, nn::SortOp op);
void emitNonMaxSuppression(KernelEmitter &kernel, nn::SuppressOp op);

} // namespace oc::codegen
