// ONNX Runtime's product with weights of 2, 4 or 8 bits in blocks.

#include "dialects/nn/BlockWeights.h"
#include "frontend/graph/Registry.h"
#include "frontend/ops/Bounds.h"
#include "frontend/ops/Matrices.h"
#include "frontend/ops/microsoft/Packed.h"
#include "frontend/ops/microsoft/Quantized.h"

namespace oc::frontend {

/// The `accuracy_level` that allows activations of 8 bits.
constexpr int64_t byteAccuracy = 4;

/// The weights where `owners` gives each row's block, so that the blocks are
/// scattered. The arguments are those of `BlockWeights::pack`.
static Tensor scatteredWeights(GraphBuilder &b, Tensor words, Tensor scales,
                               Tensor zeros, int64_t bits, Tensor owners) {
  Tensor codes = b.create<nn::FieldsOp>(
      nn::tensorType({words.size(1) * (32 / bits), words.size(0)},
                     b.uint8Type()),
      b.transpose(words, {1, 0}), bits);
  owners = b.pad(owners, 0, 0, codes.size(0) - owners.size(0));
  auto perRow = [&](Tensor perBlock) {
    return b.gather(b.transpose(perBlock, {1, 0}), owners, 0);
  };
  scales = b.widen(perRow(scales));
  if (!zeros.isFloat())
    return b.create<nn::DequantizeOp>(codes, scales, perRow(zeros));
  return b.mul(
      b.sub(b.cast(codes, scales.elementType()), b.widen(perRow(zeros))),
      scales);
}

static void convertMatMulNBits(Node &node, GraphBuilder &b) {
  bool allowsBytes =
      integerIn(node, "accuracy_level", 0, byteAccuracy, 0) == byteAccuracy;
  refuseFlag(node, "weight_prepacked");
  int64_t depth = integerIn(node, "K", 1, INT32_MAX),
          columns = integerIn(node, "N", 1, INT32_MAX), bits = readBits(node),
          block = readBlockSize(node),
          blocks = llvm::divideCeilSigned(depth, block);
  auto perColumn = [&](Tensor x, int64_t count, StringRef what) {
    return b.reshape(b.requireLength(b.flatten(x), columns * count, what),
                     {columns, count});
  };
  Tensor input = node.floatInput(0, /*minRank=*/1),
         scales = perColumn(node.floatInput(2), blocks, "scales"),
         zeros = node.optionalInput(3);
  for (Tensor x : {input, scales, zeros})
    if (x && x.elementType().isF64())
      refuse("an input has type f64, but must have at most 32 bits");
  Tensor words = packFields(
      b, perColumn(bytesInput(node, b, 1), blocks * block * bits / 8, "B"), 8,
      b.int32Type());
  if (!zeros) {
    zeros = b.full(scales.shape(), b.uint8Type(), 1 << (bits - 1));
  } else if (zeros.isFloat()) {
    zeros = perColumn(zeros, blocks, "zero_points");
  } else {
    zeros = perColumn(bytesInput(node, b, 3),
                      llvm::divideCeilSigned(blocks * bits, 8), "zero_points");
    zeros = b.slice(unpackFields(b, zeros, bits), 1, 0, blocks);
  }

  Tensor x = b.widen(b.requireSize(input, input.rank() - 1, depth, "A")), y;
  if (Tensor owners = node.optionalInput(4)) {
    // It may have entries for the padding too.
    if (owners.numElements() != blocks * block)
      owners = b.requireLength(owners, depth, "g_idx");
    owners = requireBelow(b, b.slice(b.flatten(owners), 0, 0, depth), blocks,
                          "g_idx");
    y = matMul(b, b.pad(x, x.rank() - 1, 0, blocks * block - depth),
               scatteredWeights(b, words, scales, zeros, bits, owners));
  } else {
    y = nn::BlockWeights::pack(b, words, scales, zeros, bits)
            .multiply(b, x, allowsBytes);
  }
  setBiased(node, b, y, 5, input.elementType());
}

void registerMatMulNBits(Registry &registry) {
  registry.add("com.microsoft.MatMulNBits", 1, convertMatMulNBits,
               "Only accuracy_level 4 rounds the activations, to 8 bits. "
               "Weights that are prepacked for a GPU are refused.");
}

} // namespace oc::frontend
