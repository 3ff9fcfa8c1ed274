// Which memory an element depends on, found without generating anything.

#pragma once

#include "dialects/nn/Ops.h"
#include "dialects/symbolic/Indexing.h"
#include "passes/target/Cpu.h"

namespace oc::codegen {

/// The expressions that decide where the element of `tensor` at `index` comes
/// from: offsets into the kernel's operands, and positions that are compared or
/// used as values. It does not look inside an anchor.
SmallVector<nn::Dim> findReads(nn::Tensor tensor, ArrayRef<nn::Dim> index);

/// True if stepping through a range of axes in row-major order steps through
/// each source of `tensor` evenly, by at most `maxStride` elements.
bool isEvenAlong(nn::Tensor tensor, int64_t firstAxis, int64_t endAxis,
                 int64_t maxStride = INT64_MAX);

/// True for a view of an operand whose neighbours along `axis` are neighbours
/// in memory.
bool isContiguousAlong(nn::Tensor tensor, int64_t axis);

/// True for weights that do not stay in the L2 cache between their uses.
bool outgrowsCache(nn::Tensor weights, const Cpu &target);

/// The first of the domain's trailing axes that a loop nest takes as one row:
/// as many as can be stepped through without a division.
int64_t firstRowAxis(nn::KernelOp kernel);

/// The range of axes along which a kernel's operands are contiguous, and the
/// first of those along which its result is.
struct TransposedAxes {
  int64_t firstRead, endRead, firstWritten;
};
/// Nothing if they are the same, or too short for vectors. There is no anchor.
std::optional<TransposedAxes> findTransposedAxes(nn::KernelOp kernel,
                                                 int64_t lanes);

} // namespace oc::codegen
