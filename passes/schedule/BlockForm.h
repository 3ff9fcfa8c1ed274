// How a CPU computes an `nn.block_matmul`.

#pragma once

#include "dialects/nn/Ops.h"
#include "passes/target/Cpu.h"
#include "passes/target/Tuning.h"

#include <numeric>

namespace oc::codegen {

/// The run of the depth whose products are summed before they are scaled. In
/// bytes, it has one scale of its own, and its sums fit 16 bits.
inline int64_t groupLengthOf(nn::BlockMatMulOp op) {
  return std::gcd(op.getBlockRows(), 2 * nn::BlockMatMulOp::blockUnit);
}

/// False if it multiplies in f32.
inline bool multipliesBytes(nn::BlockMatMulOp op, const Cpu &target,
                            int64_t lanes) {
  return op.getBytes() && lanes * tuning::wordBytes == target.vectorBytes &&
         !(target.byteDot.empty() && target.signedByteDot.empty() &&
           target.bytePairDot.empty());
}

} // namespace oc::codegen
