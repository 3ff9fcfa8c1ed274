// The attributes and inputs that the operators on packed weights share.

#pragma once

#include "dialects/nn/BlockWeights.h"
#include "frontend/graph/Node.h"

namespace oc::frontend {

/// The `accuracy_level` that allows activations of 8 bits.
constexpr int64_t byteAccuracy = 4;

int64_t readBits(Node &node);
int64_t readBlockSize(Node &node, std::optional<int64_t> fallback = {});
/// The input of that number, which must be unsigned bytes.
Tensor bytesInput(Node &node, GraphBuilder &b, size_t number);
/// Products with packed weights compute in f32.
void refuseDoubles(Tensor x);

/// How ONNX Runtime orders codes for the GPUs of two generations.
enum class CudaOrder : uint8_t { Sm80, Sm90 };
/// Puts the codes of `[stack..., columns, bytes]` back in the order of rows.
Tensor undoCudaOrder(GraphBuilder &b, Tensor bytes, int64_t bits,
                     CudaOrder order);

/// `BlockWeights::pack` for `bytes` in place of words, whose last `block` of
/// rows may be short.
nn::BlockWeights packBlocks(GraphBuilder &b, Tensor bytes, Tensor scales,
                            Tensor zeros, int64_t bits, int64_t block);
/// The same for a `ui8` code of `f4E2M1FN` in each element. They become bytes.
nn::BlockWeights packFloat4(GraphBuilder &b, Tensor codes, Tensor scales,
                            int64_t block);
/// `weights` must be `f8E4M3FN`.
Tensor decodeFloat8(GraphBuilder &b, Tensor weights);

} // namespace oc::frontend
