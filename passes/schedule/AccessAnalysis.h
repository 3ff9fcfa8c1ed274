// Which memory an element depends on, found without generating anything.

#pragma once

#include "dialects/nn/Tensor.h"
#include "dialects/symbolic/Indexing.h"

namespace oc::codegen {

/// The expressions that decide where the element of `tensor` at `index` comes
/// from: offsets into the kernel's operands, and positions that are compared or
/// used as values. It does not look inside an anchor.
SmallVector<nn::Dim> findReads(nn::Tensor tensor, ArrayRef<nn::Dim> index);

/// True if stepping through a range of axes in row-major order steps through
/// each source of `tensor` evenly, by at most `maxStride` elements.
bool isEvenAlong(nn::Tensor tensor, int64_t firstAxis, int64_t endAxis,
                 int64_t maxStride = INT64_MAX);

/// The first axis of the longest such range that ends before `endAxis`.
int64_t firstEvenAxis(nn::Tensor tensor, int64_t endAxis);

/// True for a view of an operand whose neighbours along `axis` are neighbours
/// in memory.
bool isContiguousAlong(nn::Tensor tensor, int64_t axis);

} // namespace oc::codegen
