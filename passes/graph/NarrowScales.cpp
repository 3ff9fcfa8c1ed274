// Stores the scales of blocks in 16 bits where that loses nothing, as when they
// come from weights of 16 bits. At 4 bits in blocks of 32, a product then reads
// a tenth less.
//
// Requires: the packing is not yet evaluated.
// Ensures:  results are unchanged.

#include "dialects/nn/Constants.h"
#include "dialects/nn/Queries.h"
#include "dialects/nn/TensorBuilder.h"
#include "passes/Passes.h"

#include "llvm/Support/Endian.h"

namespace oc {

#define GEN_PASS_DEF_NARROWSCALES
#include "passes/Passes.h.inc"

using namespace nn;

static bool fitsExactly(uint32_t bits, Type half) {
  if (half.isBF16())
    return (bits & 0xffff) == 0;
  // An f16 has 13 bits fewer, and is a multiple of 2^-24 below 2^16.
  double units = std::abs(std::bit_cast<float>(bits)) * 0x1p24;
  return (bits & 0x1fff) == 0 && units < 0x1p40 && units == std::trunc(units);
}

/// True if the constant `x` only moves numbers that the type `half` has.
static bool fitsExactly(Tensor x, Type half) {
  Operation *op = x.getDefiningOp();
  if (x.elementType() == half || matchUniform(x) == 0)
    return true;
  if (isa<ViewOpInterface, GatherOp>(op) || (isa<CastOp>(op) && isWidening(op)))
    return fitsExactly(op->getOperand(0), half);
  if (isa<ConcatOp>(op))
    return llvm::all_of(op->getOperands(),
                        [&](Tensor part) { return fitsExactly(part, half); });
  auto constant = dyn_cast<ConstantOp>(op);
  if (!constant || !x.elementType().isF32())
    return false;
  std::optional<Bytes> bytes =
      llvm::expectedToOptional(readConstant(constant.getValue()));
  return bytes &&
         llvm::all_of(llvm::seq(x.type().getNumElements()), [&](int64_t i) {
           return fitsExactly(llvm::support::endian::read32le(
                                  (*bytes)->getBufferStart() + 4 * i),
                              half);
         });
}

namespace {
struct NarrowScales : impl::NarrowScalesBase<NarrowScales> {
  bool hasWork() override { return hasAny<BlockMatMulOp>(); }

  void runOnModel(Block &body) override {
    ConstantValues constants(body);
    body.walk([&](BlockMatMulOp op) {
      // A call may choose one matrix of a stack.
      OpOperand *use = &op.getScalesMutable();
      while (!constants.contains(use->get()) &&
             use->get().getDefiningOp<ViewOpInterface>())
        use = &use->get().getDefiningOp()->getOpOperand(0);
      Tensor scales = use->get();
      if (!constants.contains(scales) || !scales.elementType().isF32() ||
          matchUniform(scales))
        return;
      OpBuilder builder(op);
      builder.setInsertionPointAfterValue(scales);
      TensorBuilder b(builder, op.getLoc());
      for (Type half : {builder.getBF16Type(), builder.getF16Type()})
        if (fitsExactly(scales, half))
          return use->set(b.cast(b.cast(scales, half), b.floatType()));
    });
  }
};
} // namespace

} // namespace oc
