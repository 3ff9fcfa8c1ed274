// Only the right operand of a product is packed, and vectors run along its
// columns. So weights times a few columns become the transposed product, and
// so does a transposed matrix times a few, which is then read as it lies.
//
// Ensures: sums change by rounding only.
// Skips:   small weights, which would not pay for the transposes; weights times
//          one column, whose vectors run along the depth; and columns that fill
//          tiles.

#include "dialects/nn/Constants.h"
#include "dialects/nn/Queries.h"
#include "dialects/nn/TensorBuilder.h"
#include "passes/Passes.h"
#include "passes/target/Tuning.h"
#include "passes/target/TypicalSizes.h"

namespace oc {
#define GEN_PASS_DEF_SWAPFACTORS
#include "passes/Passes.h.inc"

using namespace nn;

/// The left operand as one matrix, if it is large weights.
static Tensor matchWeights(MatMulOp op, const ConstantValues &constants) {
  Tensor weights = op.getLhs();
  Dim rows = weights.size(-2), depth = weights.size(-1);
  if (auto repeated = weights.getDefiningOp<BroadcastOp>())
    weights = repeated.getInput();
  return constants.contains(weights) && weights.size(-2) == rows &&
                 weights.numElements() == rows * depth &&
                 min(rows, depth).bounds().low >= tuning::minSwappedSide
             ? weights
             : Tensor();
}

/// False if that would not pay.
static bool swapFactors(MatMulOp op, const ConstantValues &constants) {
  Tensor left = op.getLhs(), x = op.getRhs(),
         weights = matchWeights(op, constants);
  Dim columns = x.size(-1);
  int64_t last = x.rank() - 1;
  if (constants.contains(x) || x.rank() != left.rank() ||
      x.elementType() != op.getType().getElementType())
    return false;
  auto transpose = left.getDefiningOp<TransposeOp>();
  bool pays = weights
                  ? columns != 1 && estimate(x, columns, tuning::typicalBatch) <
                                        2 * tuning::panelWidth
                  : transpose && transpose.getOrder()[last - 1] == last &&
                        withTypicalSizes(x, columns).bounds().high <=
                            tuning::maxDotColumns;
  if (!pays)
    return false;
  OpBuilder builder(op);
  TensorBuilder b(builder, op.getLoc());
  auto turn = [&](Tensor y) {
    return b.moveAxis(y, y.rank() - 1, y.rank() - 2);
  };
  if (weights)
    left = b.reshape(weights, {left.size(-2), left.size(-1)});
  op.replaceAllUsesWith(turn(b.create<MatMulOp>(turn(x), turn(left))));
  return true;
}

namespace {
struct SwapFactors : impl::SwapFactorsBase<SwapFactors> {
  void runOnModel(Block &body) override {
    SmallVector<MatMulOp> products;
    for (Operation *op : allOps(body))
      if (auto product = dyn_cast<MatMulOp>(op);
          product && !stripViews(product.getRhs()).getDefiningOp<ConstantOp>())
        products.push_back(product);
    if (products.empty())
      return markAllAnalysesPreserved();
    ConstantValues constants(body);
    bool hasChanged = false;
    for (MatMulOp product : products)
      hasChanged |= swapFactors(product, constants);
    hasChanged ? eraseDeadOps(body) : markAllAnalysesPreserved();
  }
};
} // namespace
} // namespace oc
