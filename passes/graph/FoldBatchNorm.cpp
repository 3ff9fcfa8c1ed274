// Folds the constant per-channel arithmetic after a convolution, which is what
// a batch normalization imports as, into its weights and one bias.
//
// Requires: channels-last layout; small constants are evaluated.
// Ensures:  results change by rounding only.
// Skips:    a convolution with a second user, or that `counts`; integers and
//           half types, whose scaled weights would lose precision; weights that
//           are stored narrow; and a scale that is tiny or not finite.

#include "dialects/nn/Constants.h"
#include "dialects/nn/Queries.h"
#include "dialects/nn/TensorBuilder.h"
#include "passes/Passes.h"

namespace oc {

#define GEN_PASS_DEF_FOLDBATCHNORM
#include "passes/Passes.h.inc"

using namespace nn;

/// A smaller scale might make a weight denormal, which then counts as zero.
constexpr double smallestScale = 0x1p-60;

/// True if all elements are finite, and either zero or at least `smallest`.
template <typename Float>
static bool areOrdinary(StringRef bytes, double smallest) {
  for (size_t at = 0; at < bytes.size(); at += sizeof(Float)) {
    Float x = 0;
    std::memcpy(&x, bytes.data() + at, sizeof x);
    if (!std::isfinite(x) || (x != 0 && std::abs(x) < smallest))
      return false;
  }
  return true;
}

/// The finite constant that `value` repeats over all but its last axis, or
/// null.
static Tensor matchPerChannel(Value value, double smallest) {
  if (auto broadcast = value.getDefiningOp<BroadcastOp>())
    value = broadcast.getInput();
  Tensor tensor = value;
  auto constant = value.getDefiningOp<ConstantOp>();
  if (!constant ||
      (tensor.numElements() != tensor.size(-1) && !matchUniform(value)))
    return {};
  std::optional<Bytes> bytes =
      llvm::expectedToOptional(readConstant(constant.getValue()));
  auto *check =
      tensor.elementType().isF32() ? areOrdinary<float> : areOrdinary<double>;
  return bytes && check((*bytes)->getBuffer(), smallest) ? tensor : Tensor();
}

namespace {
/// An op that scales or shifts each channel of `input` by `constant`.
struct Step {
  Operation *op;
  Tensor constant;
};
} // namespace

static SmallVector<Step> matchSteps(Value value) {
  SmallVector<Step> steps;
  while (value.hasOneUse()) {
    OpOperand &use = *value.use_begin();
    Operation *op = use.getOwner();
    unsigned side = use.getOperandNumber();
    if (!isa<AddOp, MulOp>(op) && !(isa<SubOp>(op) && side == 0))
      break;
    Tensor constant = matchPerChannel(op->getOperand(1 - side),
                                      isa<MulOp>(op) ? smallestScale : 0);
    if (!constant)
      break;
    steps.push_back({op, constant});
    value = op->getResult(0);
  }
  return steps;
}

static void fold(ConvOp conv, ArrayRef<Step> steps) {
  Operation *last = steps.back().op;
  OpBuilder builder(last);
  TensorBuilder b(builder, conv.getLoc());
  Tensor filter = conv.getFilter();
  Dim features = filter.size(-1);
  Tensor bias = b.full(features, filter.elementType(), 0);
  for (auto [op, constant] : steps) {
    std::optional<double> uniform = matchUniform(constant);
    Tensor vector =
        uniform ? b.fullLike(bias, *uniform) : b.reshape(constant, features);
    if (isa<MulOp>(op)) {
      filter = b.create<MulOp>(filter, b.broadcast(vector, filter.shape()));
      bias = b.create<MulOp>(bias, vector);
    } else {
      bias = isa<AddOp>(op) ? b.create<AddOp>(bias, vector)
                            : b.create<SubOp>(bias, vector);
    }
  }
  auto scaled = cast<ConvOp>(builder.clone(*conv));
  scaled.getFilterMutable().assign(filter);
  last->getResult(0).replaceAllUsesWith(b.create<AddOp>(
      scaled.getResult(), b.broadcast(bias, shapeOf(conv.getType()))));
}

namespace {
struct FoldBatchNorm : impl::FoldBatchNormBase<FoldBatchNorm> {
  bool hasWork() override { return hasAny<ConvOp>(); }

  void runOnModel(Block &body) override {
    ConstantValues constants(body);
    for (Operation *op : allOps(body)) {
      auto conv = dyn_cast<ConvOp>(op);
      if (!conv || conv.getCounts() ||
          !isa<Float32Type, Float64Type>(conv.getType().getElementType()) ||
          !constants.contains(conv.getFilter()) ||
          isStoredNarrow(conv.getFilter()))
        continue;
      SmallVector<Step> steps = matchSteps(conv);
      if (steps.size() > 1 || (steps.size() == 1 && isa<MulOp>(steps[0].op)))
        fold(conv, steps);
    }
    eraseDeadOps(body);
  }
};
} // namespace

} // namespace oc
