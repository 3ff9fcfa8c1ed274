// Rounds both factors of each product with weights to bf16. The sums, and all
// work between the products, stay f32.
//
// Requires: scales are folded into the weights, and convolutions have their
//           forms.
// Ensures:  each term changes by at most 2^-7 of its magnitude.
// Skips:    what loses too much or gains too little: quantized weights, filters
//           that count, a picture's channels, and narrow results or groups.

#include "dialects/nn/Constants.h"
#include "dialects/nn/Queries.h"
#include "dialects/nn/TensorBuilder.h"
#include "passes/Passes.h"
#include "passes/Remarks.h"
#include "passes/target/Tuning.h"

namespace oc {
#define GEN_PASS_DEF_ROUNDFACTORS
#include "passes/Passes.h.inc"

using namespace nn;

/// Why a product with constant weights stays f32, or "".
static StringRef whyExact(Operation *op) {
  Tensor weights = weightsOf(op);
  auto conv = dyn_cast<ConvOp>(op);
  auto groups = static_cast<int64_t>(conv ? conv.getGroups() : 1);
  int64_t depth = weights.size(-2).getOffset(),
          columns = weights.size(-1).getOffset();
  if (isStoredNarrow(weights) && !isStoredAsHalves(weights))
    return "its weights are quantized";
  if (conv && (conv.getCounts() || conv.getFill()))
    return "its sums may be meant to be exact";
  if (depth < tuning::minRoundedDepth || columns <= tuning::maxDotColumns)
    return "its sums are short or few";
  if (groups > 1 && (columns % (groups * tuning::panelWidth) != 0 || depth % 2))
    return "its groups are narrow";
  return "";
}

static void roundFactors(Operation *op) {
  OpBuilder builder(op);
  TensorBuilder b(builder, op->getLoc());
  // A word holds two steps of the sum.
  Dim missing = mod(weightsOf(op).size(-2), 2);
  Tensor left = op->getOperand(0), right = op->getOperand(1);
  Type half = builder.getBF16Type();
  left =
      b.create<CastOp>(tensorType(left.shape(), half), left, /*flushes=*/true);
  op->setOperand(0, b.pad(left, left.rank() - 1, 0, missing));
  op->setOperand(1, b.pad(b.cast(right, half), right.rank() - 2, 0, missing));
  if (auto product = dyn_cast<MatMulOp>(op))
    product.setWidens(true);
}

namespace {
struct RoundFactors : impl::RoundFactorsBase<RoundFactors> {
  void runOnModel(Block &body) override {
    ConstantValues constants(body);
    for (Operation *op : allOps(body)) {
      if (!isa<MatMulOp, ConvOp>(op) || !weightsOf(op).elementType().isF32() ||
          !constants.contains(weightsOf(op)) ||
          constants.contains(op->getResult(0)))
        continue;
      if (StringRef reason = whyExact(op); !reason.empty())
        remark(op, "it stays f32, since " + reason);
      else
        roundFactors(op);
    }
  }
};
} // namespace
} // namespace oc
