// Turns a product of floats with dequantized weights into `nn.block_matmul`,
// whose codes stay packed.
//
// Requires: views are under the dequantization, and products of bytes are made.
// Ensures:  results change by rounding only.
// Skips:    blocks that do not run down the columns in multiples of 16 rows,
//           and bytes with one scale for a column, which the tiles widen too.

#include "dialects/nn/BlockWeights.h"
#include "dialects/nn/Constants.h"
#include "dialects/nn/Queries.h"
#include "passes/Passes.h"
#include "passes/graph/Repetition.h"

#include <numeric>

namespace oc {

#define GEN_PASS_DEF_PACKBLOCKS
#include "passes/Passes.h.inc"

using namespace nn;

static Interval rangeOfBytes(ConstantOp constant, Interval all) {
  std::optional<Bytes> bytes =
      llvm::expectedToOptional(readConstant(constant.getValue()));
  if (!bytes || (*bytes)->getBufferSize() == 0)
    return all;
  // The offset keeps the order of signed bytes.
  uint8_t low = UINT8_MAX, high = 0;
  for (char byte : (*bytes)->getBuffer()) {
    low = std::min(low, static_cast<uint8_t>(byte - all.low));
    high = std::max(high, static_cast<uint8_t>(byte - all.low));
  }
  return {low + all.low, high + all.low};
}

/// What the bytes of `x` can be, as they or the ops that decode narrower
/// integers show.
static Interval findRange(Tensor x) {
  Interval all = x.elementType().isUnsignedInteger()
                     ? Interval{0, UINT8_MAX}
                     : Interval{INT8_MIN, INT8_MAX};
  Operation *op = stripViews(x).getDefiningOp();
  if (auto constant = dyn_cast<ConstantOp>(op))
    return rangeOfBytes(constant, all);
  if (!isa<CastOp, XorOp, AndOp>(op) ||
      !Tensor(op->getOperand(0)).elementType().isInteger(8))
    return all;
  // A difference may wrap, and the cast wraps it back.
  if (auto shift = op->getOperand(0).getDefiningOp<SubOp>();
      shift && isa<CastOp>(op) && matchUniform(shift.getRhs())) {
    auto [low, high] = findRange(shift.getLhs());
    int64_t offset = findRange(shift.getRhs()).low;
    if (all.low <= low - offset && high - offset <= all.high)
      return {low - offset, high - offset};
  }
  if (isa<CastOp>(op))
    return all;
  Interval left = findRange(op->getOperand(0)),
           right = findRange(op->getOperand(1));
  if (right.low < 0 || (isa<XorOp>(op) && left.low < 0))
    return all;
  uint64_t bits = isa<AndOp>(op) ? right.high : left.high | right.high;
  return {0, static_cast<int64_t>(llvm::NextPowerOf2(bits)) - 1};
}

static int64_t bitsFor(const Interval &range) {
  int64_t bits = 2;
  while (range.high - range.low >= 1 << bits)
    bits *= 2;
  return bits;
}

/// A row of `x` from each block, as `[columns, blocks]`.
static Tensor perBlock(TensorBuilder &b, Tensor x, int64_t block) {
  Dim blocks = ceilDiv(x.size(0), block);
  if (std::optional<double> uniform = matchUniform(x))
    return b.full({x.size(1), blocks}, x.elementType(), *uniform);
  // Unlike a slice of what repeats, a gather is evaluated.
  Tensor rows = b.iota(blocks);
  rows = b.create<MulOp>(rows, b.fullLike(rows, static_cast<double>(block)));
  return b.transpose(b.create<GatherOp>(x, rows, 0), {1, 0});
}

static void packBlocks(MatMulOp op, DequantizeOp weights) {
  Tensor codes = weights.getInput(), zeros = weights.getZero();
  int64_t depth = codes.size(0).getOffset(), block = 0;
  for (Tensor x : {Tensor(weights.getScale()), zeros})
    if (int64_t length = findRunLength(x, 0); length < depth)
      block = std::gcd(block, length);
  Interval range = findRange(codes), ofZeros = findRange(zeros),
           both{std::min(range.low, ofZeros.low),
                std::max(range.high, ofZeros.high)};
  int64_t bits = bitsFor(both);
  if (block % BlockMatMulOp::blockUnit != 0 || (block == 0 && bits == 8))
    return;
  if (block == 0)
    block = static_cast<int64_t>(
        llvm::alignTo(depth, 2 * BlockMatMulOp::blockUnit));

  OpBuilder builder(op);
  TensorBuilder b(builder, op.getLoc());
  auto fromLeast = [&](Tensor x) {
    x = b.cast(x, b.int32Type());
    return b.cast(
        b.create<SubOp>(x, b.fullLike(x, static_cast<double>(both.low))),
        b.uint8Type());
  };
  Tensor scales = perBlock(b, weights.getScale(), block);
  zeros = ofZeros.low == ofZeros.high
              ? b.full(scales.shape(), b.uint8Type(),
                       static_cast<double>(ofZeros.low - both.low))
              : fromLeast(perBlock(b, zeros, block));
  codes = b.pad(fromLeast(codes), 0, 0, scales.size(1) * block - depth);
  Tensor words = packFields(b, b.transpose(codes, {1, 0}), bits, b.int32Type());
  op.getResult().replaceAllUsesWith(
      BlockWeights::pack(b, words, scales, zeros, bits)
          .multiply(b, op.getLhs(), /*allowsBytes=*/false));
}

namespace {
struct PackBlocks : impl::PackBlocksBase<PackBlocks> {
  bool hasWork() override { return hasAny<DequantizeOp>(); }

  void runOnModel(Block &body) override {
    ConstantValues constants(body);
    for (Operation *op : allOps(body)) {
      auto matmul = dyn_cast<MatMulOp>(op);
      auto weights =
          matmul ? matmul.getRhs().getDefiningOp<DequantizeOp>() : nullptr;
      if (!weights || !constants.contains(weights) ||
          constants.contains(matmul))
        continue;
      Tensor codes = weights.getInput();
      if (codes.rank() == 2 && codes.numElements() != 0 &&
          codes.elementType().isInteger(8) &&
          matmul.getType().getElementType().isF32())
        packBlocks(matmul, weights);
    }
    eraseDeadOps(body);
  }
};
} // namespace

} // namespace oc
