// ONNX Runtime's products with weights of 2, 4 or 8 bits in blocks.

#include "frontend/builder/ControlFlow.h"
#include "frontend/builder/SmallTypes.h"
#include "frontend/graph/Registry.h"
#include "frontend/ops/Bounds.h"
#include "frontend/ops/Matrices.h"
#include "frontend/ops/Quantization.h"
#include "frontend/ops/microsoft/Packed.h"
#include "frontend/ops/microsoft/Quantized.h"

namespace oc::frontend {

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

/// `x` has the node's `K` columns, and the result its `N`.
static Tensor multiplyByCodes(Node &node, GraphBuilder &b, Tensor x,
                              int64_t columns) {
  bool allowsBytes =
      integerIn(node, "accuracy_level", 0, byteAccuracy, 0) == byteAccuracy;
  int64_t depth = node.integer("K"), bits = readBits(node),
          block = readBlockSize(node),
          blocks = llvm::divideCeilSigned(depth, block),
          order = integerIn(node, "weight_prepacked", 0, 2, 0);
  auto perColumn = [&](Tensor x, int64_t count, StringRef what) {
    return b.reshape(b.requireLength(b.flatten(x), columns * count, what),
                     {columns, count});
  };
  Tensor scales = perColumn(node.floatInput(2), blocks, "scales"),
         zeros = node.optionalInput(3),
         bytes =
             perColumn(bytesInput(node, b, 1), blocks * block * bits / 8, "B");
  refuseDoubles(scales);
  refuseDoubles(zeros);
  if (order)
    bytes = undoCudaOrder(b, bytes, bits,
                          order == 1 ? CudaOrder::Sm80 : CudaOrder::Sm90);
  Tensor words = packFields(b, bytes, 8, b.int32Type());
  if (!zeros) {
    zeros = b.full(scales.shape(), b.uint8Type(), 1 << (bits - 1));
  } else if (zeros.isFloat()) {
    zeros = perColumn(zeros, blocks, "zero_points");
  } else {
    zeros = perColumn(bytesInput(node, b, 3),
                      llvm::divideCeilSigned(blocks * bits, 8), "zero_points");
    zeros = b.slice(unpackFields(b, zeros, bits), 1, 0, blocks);
  }

  Tensor owners = node.optionalInput(4);
  if (!owners)
    return nn::BlockWeights::pack(b, words, scales, zeros, bits)
        .multiply(b, x, allowsBytes);
  // It may have entries for the padding too.
  if (owners.numElements() != blocks * block)
    owners = b.requireLength(owners, depth, "g_idx");
  owners =
      requireBelow(b, b.slice(b.flatten(owners), 0, 0, depth), blocks, "g_idx");
  return matMul(b, b.pad(x, x.rank() - 1, 0, blocks * block - depth),
                scatteredWeights(b, words, scales, zeros, bits, owners));
}

/// The first input as f32, which must have `depth` columns.
static Tensor readFactor(Node &node, GraphBuilder &b, const Dim &depth) {
  Tensor x = node.floatInput(0, /*minRank=*/1);
  refuseDoubles(x);
  return b.widen(b.requireSize(x, x.rank() - 1, depth, "A"));
}

static void convertMatMulNBits(Node &node, GraphBuilder &b) {
  int64_t columns = integerIn(node, "N", 1, INT32_MAX);
  Tensor x = readFactor(node, b, integerIn(node, "K", 1, INT32_MAX));
  // Weights without elements stand for an adapter that is left out.
  auto zeros = [&] {
    for (StringRef name :
         {"accuracy_level", "bits", "block_size", "weight_prepacked"})
      node.ignore(name);
    Shape shape = x.shape();
    shape.back() = columns;
    return OnnxValues{b.full(shape, b.floatType(), 0)};
  };
  OnnxValues y =
      branch(b, nn::isEqual(node.input(1).numElements(), 0), zeros,
             [&] { return OnnxValues{multiplyByCodes(node, b, x, columns)}; });
  setBiased(node, b, y.front().tensor, 5, node.input(0).elementType());
}

static Tensor requireMatrix(Tensor weights) {
  if (weights.rank() != 2 || !weights.type().hasStaticShape() ||
      weights.numElements() == 0)
    refuse("B has shape {0}, but must be a fixed matrix with some elements",
           toString(weights.shape()));
  return weights;
}

static void convertMatMulFp4(Node &node, GraphBuilder &b) {
  int64_t block = readBlockSize(node, 16);
  Tensor codes = unpackFields(b, requireMatrix(bytesInput(node, b, 1)), 4),
         scales =
             b.requireShape(bytesInput(node, b, 2),
                            {codes.size(0), nn::ceilDiv(codes.size(1), block)},
                            "weight_scale"),
         factor = b.requireScalar(node.floatInput(3), "weight_scale_2");
  scales = decode(b, b.bitcast(scales, Float8E4M3FNType::get(b.getContext())));
  scales = b.mul(scales, b.cast(factor, b.floatType()));
  Tensor y = packFloat4(b, codes, scales, block)
                 .multiply(b, readFactor(node, b, codes.size(1)),
                           /*allowsBytes=*/false);
  // The schema says that input_scale has no effect.
  setBiased(node, b, y, 5, node.input(0).elementType());
}

static void convertMatMulFp8(Node &node, GraphBuilder &b) {
  int64_t block = integerIn(node, "block_size", 1, INT32_MAX, 128);
  Tensor weights = requireMatrix(node.input(1));
  Dim depth = weights.size(1);
  Tensor x = readFactor(node, b, depth),
         scales = b.requireShape(b.cast(node.floatInput(2), b.floatType()),
                                 {weights.size(0), nn::ceilDiv(depth, block)},
                                 "b_scale");
  weights =
      b.mul(decodeFloat8(b, weights), spreadBlocks(b, scales, 1, block, depth));
  if (node.optionalInput(3)) {
    Tensor step =
        b.cast(b.requireScalar(node.floatInput(3), "a_scale"), b.floatType());
    x = b.mul(
        decode(b, convertType(b, b.div(x, step), node.input(1).elementType())),
        step);
  }
  setBiased(node, b, matMul(b, x, b.transpose(weights, {1, 0})), 4,
            node.input(0).elementType());
}

void registerMatMulNBits(Registry &registry) {
  registry.add("com.microsoft.MatMulBlockQuantizedFp4Weight", 1,
               convertMatMulFp4, "The weights are stored in 8 bits.");
  registry.add("com.microsoft.MatMulBlockQuantizedFp8Weight", 1,
               convertMatMulFp8, "The weights are stored as float32.");
  registry.add("com.microsoft.MatMulNBits", 1, convertMatMulNBits,
               "Only accuracy_level 4 rounds the activations, to 8 bits.");
}

} // namespace oc::frontend
