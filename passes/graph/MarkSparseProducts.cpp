// Marks the products whose left operand has passed a ReLU, and so is about half
// zeros. Their kernels may leave out the terms of those.
//
// Requires: the packing is evaluated.
// Ensures:  results are unchanged, but for the sign of a zero.
// Skips:    weights that are not finite, which make NaN of a zero, and a ReLU
//           after a residual sum, which leaves few zeros.

#include "dialects/nn/Constants.h"
#include "dialects/nn/Queries.h"
#include "passes/Passes.h"
#include "passes/graph/WeightScans.h"

#include "llvm/ADT/TypeSwitch.h"

namespace oc {

#define GEN_PASS_DEF_MARKSPARSEPRODUCTS
#include "passes/Passes.h.inc"

using namespace nn;

/// The operand of a commutative `op` beside one that is constant, or null.
static Value varyingOperand(Operation *op) {
  for (unsigned side : {0, 1})
    if (stripViews(op->getOperand(side)).getDefiningOp<ConstantOp>())
      return stripViews(op->getOperand(1 - side));
  return nullptr;
}

/// True for a product, or one that has been scaled and shifted.
static bool isLayerResult(Value x) {
  Operation *op = x ? x.getDefiningOp() : nullptr;
  if (isa_and_present<AddOp, MulOp>(op))
    return isLayerResult(varyingOperand(op));
  return isa_and_present<MatMulOp, ConvOp, WinogradOp>(op);
}

static bool isRectified(Value x) {
  Operation *op = x ? stripViews(x).getDefiningOp() : nullptr;
  if (isa_and_present<MinOp>(op))
    return isRectified(varyingOperand(op));
  return isa_and_present<MaxOp>(op) &&
         llvm::any_of(op->getOperands(),
                      [](Value limit) { return matchUniform(limit) == 0; }) &&
         isLayerResult(varyingOperand(op));
}

static bool areFiniteWeights(Value weights) {
  weights = stripViews(weights);
  if (auto cast = weights.getDefiningOp<CastOp>(); cast && isWidening(cast))
    weights = stripViews(cast.getInput());
  auto constant = weights.getDefiningOp<ConstantOp>();
  return constant && isFinite(constant);
}

namespace {
struct MarkSparseProducts : impl::MarkSparseProductsBase<MarkSparseProducts> {
  void runOnModel(Block &body) override {
    for (Operation *op : allOps(body))
      TypeSwitch<Operation *>(op).Case<MatMulOp, ConvOp>([](auto product) {
        Tensor left = product->getOperand(0);
        if (left.elementType().isF32() && isRectified(left) &&
            areFiniteWeights(product.getWeights()))
          product.setSparse(true);
      });
  }
};
} // namespace

} // namespace oc
