// How a kernel steps through memory, found without generating anything.

#pragma once

#include "passes/fusion/Reads.h"
#include "passes/target/Cpu.h"

namespace oc::codegen {

/// True if stepping through a range of axes in row-major order steps through
/// each source of `tensor` evenly, by at most `maxStride` elements.
bool isEvenAlong(nn::Tensor tensor, int64_t firstAxis, int64_t endAxis,
                 int64_t maxStride = INT64_MAX);

/// True for a view of an operand whose neighbours along `axis` are neighbours
/// in memory.
bool isContiguousAlong(nn::Tensor tensor, int64_t axis);

/// True for a matrix whose vectors are best read down its columns.
bool isTransposedInMemory(nn::Tensor matrix);

/// True for weights that do not stay in the L2 cache between their uses.
bool outgrowsCache(nn::Tensor weights, const Cpu &target);

/// For a kernel without an anchor: the first axis of the longest range before
/// `endAxis` along which its sources and its result are even.
int64_t firstEvenlyStoredAxis(nn::KernelOp kernel, int64_t endAxis);

/// The range of axes along which a kernel's operands are contiguous, and the
/// first of those along which its result is.
struct TransposedAxes {
  int64_t firstRead, endRead, firstWritten;
};
/// Nothing if they are the same, or too short for vectors. There is no anchor.
std::optional<TransposedAxes> findTransposedAxes(nn::KernelOp kernel,
                                                 int64_t lanes);

} // namespace oc::codegen
