// The loop structures that a kernel can have. Each emits the kernel's tasks.

#pragma once

#include "passes/codegen/Factors.h"

namespace oc::codegen {

/// Chooses one of those below. With `plain` it is the loop nest, if possible.
void emitSchedule(Kernel &kernel, bool plain);

/// Visits the domain in order, and computes each element by itself. It serves
/// any kernel without a composite anchor.
void emitLoopNest(Kernel &kernel);

/// For an anchor that combines trailing axes: vectors run along those axes.
void emitRows(Kernel &kernel, nn::ReduceOp op);
void emitRows(Kernel &kernel, nn::SoftmaxOp op);
void emitRows(Kernel &kernel, nn::NormalizeOp op);

/// Register tiles, whose vectors run along the columns.
void emitTiles(Kernel &kernel, Factors &factors);

/// Vectors run along the depth. The columns are few, and their number is fixed.
void emitDots(Kernel &kernel, Factors &factors);

/// Vectors run along the channels. The window's last size is fixed.
void emitStencil(Kernel &kernel, nn::ConvOp op);
void emitStencil(Kernel &kernel, nn::PoolOp op);

void emitWinograd(Kernel &kernel, nn::WinogradOp op);

void emitScan(Kernel &kernel, nn::ScanOp op);
void emitScatter(Kernel &kernel, nn::ScatterOp op);
void emitSort(Kernel &kernel, nn::SortOp op);
void emitSuppress(Kernel &kernel, nn::SuppressOp op);

/// Both products and the softmax for a strip of queries at a time, so that the
/// scores never leave the cache.
void emitAttention(Kernel &kernel, nn::AttentionOp op);

} // namespace oc::codegen
