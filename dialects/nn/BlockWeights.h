// Builds `nn.block_matmul` and the packing of its weights, which is ordinary
// ops that are evaluated at compile time.

#pragma once

#include "dialects/nn/TensorBuilder.h"

namespace oc::nn {

/// Packs the last axis of `codes` into integers of `type`, the first lowest.
Tensor packFields(TensorBuilder &b, Tensor codes, int64_t bits, Type type);
/// The fields of `bits` each along the last axis of `bytes`, the lowest first.
Tensor unpackFields(TensorBuilder &b, Tensor bytes, int64_t bits);

/// The operands of `nn.block_matmul`, perhaps for a stack of matrices.
struct BlockWeights {
  /// `words` is `[stack..., columns, words]` of `i32`. `scales` and `zeros` are
  /// `[stack..., columns, blocks]`, and `zeros` may be uniform.
  static BlockWeights pack(TensorBuilder &b, Tensor words, Tensor scales,
                           Tensor zeros, int64_t bits);

  /// One matrix of a stack with one axis. It is read where it lies.
  BlockWeights pick(TensorBuilder &b, const Dim &position) const;

  /// `lhs` is f32, and is filled up with zeros to whole blocks.
  Tensor multiply(TensorBuilder &b, Tensor lhs, bool allowsBytes) const;

  Tensor codes, scales, zeros;
  int64_t bits;
  Dim columns;
};

} // namespace oc::nn
