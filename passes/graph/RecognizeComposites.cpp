// Finds the forms in which exporters spell out LayerNorm, GELU and attention,
// and replaces each by the one op that has a kernel for it.
//
// Requires: canonical IR without common subexpressions; scalars are evaluated.
// Ensures:  results change by rounding only.
// Skips:    a lookalike over other axes or with other constants, and attention
//           whose scores have a second user.

#include "dialects/nn/Constants.h"
#include "dialects/nn/Queries.h"
#include "dialects/nn/TensorBuilder.h"
#include "dialects/symbolic/Indexing.h"
#include "passes/Passes.h"

#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

#include <numbers>

namespace oc {

#define GEN_PASS_DEF_RECOGNIZECOMPOSITES
#include "passes/Passes.h.inc"

using namespace nn;

/// True if `value` is uniformly `expected`, to the precision of its type.
static bool isNear(Value value, double expected) {
  std::optional<double> actual = matchUniform(value);
  if (!actual || !Tensor(value).isFloat())
    return false;
  int digits = static_cast<int>(
      cast<FloatType>(Tensor(value).elementType()).getFPMantissaWidth());
  return std::abs(*actual - expected) <= std::ldexp(expected, 1 - digits);
}

namespace {
/// One operand of a commutative op, and the uniform value of the other.
struct WithScalar {
  Value other;
  Value scalar;
  explicit operator bool() const { return other != nullptr; }
};
} // namespace

template <typename Op>
static WithScalar matchWithScalar(Value value) {
  if (auto op = value.getDefiningOp<Op>()) {
    if (matchUniform(op.getRhs()))
      return {op.getLhs(), op.getRhs()};
    if (!std::is_same_v<Op, DivOp> && matchUniform(op.getLhs()))
      return {op.getRhs(), op.getLhs()};
  }
  return {};
}

/// `x` if `value` is `Op(x, scalar)`, else null.
template <typename Op>
static Value matchOperand(Value value, double scalar) {
  WithScalar match = matchWithScalar<Op>(value);
  return match && isNear(match.scalar, scalar) ? match.other : Value();
}

template <typename Op>
static Value skip(Value value) {
  auto op = value.getDefiningOp<Op>();
  return op ? op->getOperand(0) : value;
}

/// True if every element of `value` is the integer `count`.
static bool isCount(Value value, const Dim &count) {
  if (std::optional<double> uniform = matchUniform(value))
    return count.isConstant() && *uniform == double(count.getOffset());
  auto dim = skip<CastOp>(stripReshapes(skip<BroadcastOp>(value)))
                 .getDefiningOp<DimOp>();
  return dim && dim.getElements().getValues() == ArrayRef<Dim>(count);
}

/// The sum in `value`, if it is a mean that keeps its axes.
static ReduceOp matchMean(Value value) {
  auto quotient = value.getDefiningOp<DivOp>();
  auto sum = quotient ? quotient.getLhs().getDefiningOp<ReduceOp>() : nullptr;
  if (!sum || sum.getKind() != Reduction::Sum)
    return nullptr;
  Dim count = 1;
  for (int64_t axis : sum.getAxes())
    count *= Tensor(sum.getInput()).size(axis);
  return isCount(quotient.getRhs(), count) ? sum : nullptr;
}

/// d / sqrt(mean(d * d) + epsilon), where d = x - mean(x)
static LogicalResult recognizeNormalize(DivOp op, PatternRewriter &rewriter) {
  auto centered = op.getLhs().getDefiningOp<SubOp>();
  auto root = skip<BroadcastOp>(op.getRhs()).getDefiningOp<SqrtOp>();
  if (!centered || !root)
    return failure();
  WithScalar padded = matchWithScalar<AddOp>(root.getInput());
  ReduceOp mean = matchMean(skip<BroadcastOp>(centered.getRhs()));
  ReduceOp variance = padded ? matchMean(padded.other) : nullptr;
  if (!mean || !variance || mean.getAxes() != variance.getAxes() ||
      mean.getInput() != centered.getLhs())
    return failure();
  auto square = variance.getInput().getDefiningOp<MulOp>();
  if (!square || square.getLhs() != op.getLhs() ||
      square.getRhs() != op.getLhs())
    return failure();
  rewriter.replaceOpWithNewOp<NormalizeOp>(
      op, centered.getLhs(), mean.getAxes(),
      APFloat(*matchUniform(padded.scalar)));
  return success();
}

/// `x` if `value` is 1 + erf(x / sqrt(2)), else null.
static Value matchGeluGate(Value value) {
  Value term = matchOperand<AddOp>(value, 1);
  auto erf = term ? term.getDefiningOp<ErfOp>() : nullptr;
  if (!erf)
    return nullptr;
  if (Value x = matchOperand<DivOp>(erf.getInput(), std::numbers::sqrt2))
    return x;
  return matchOperand<MulOp>(erf.getInput(), std::numbers::sqrt2 / 2);
}

/// The product of x, 1 + erf(x / sqrt(2)) and 0.5, in any order
static LogicalResult recognizeGelu(MulOp op, PatternRewriter &rewriter) {
  for (int side : {0, 1}) {
    auto inner = op->getOperand(side).getDefiningOp<MulOp>();
    if (!inner)
      continue;
    SmallVector<Value, 3> factors{op->getOperand(1 - side), inner.getLhs(),
                                  inner.getRhs()};
    if (llvm::none_of(factors,
                      [](Value factor) { return isNear(factor, 0.5); }))
      continue;
    for (Value factor : factors) {
      Value x = matchGeluGate(factor);
      if (x && !matchUniform(x) && llvm::is_contained(factors, x)) {
        rewriter.replaceOpWithNewOp<GeluOp>(op, x);
        return success();
      }
    }
  }
  return failure();
}

/// `x` if `value` is select(not(x == x), 0, x) and nothing else uses `x`.
static Value matchZeroedNaNs(Value value) {
  auto select = value.getDefiningOp<SelectOp>();
  auto isNaN = select ? select.getCondition().getDefiningOp<NotOp>() : nullptr;
  auto same = isNaN ? isNaN.getInput().getDefiningOp<EqualOp>() : nullptr;
  if (!same || matchUniform(select.getIfTrue()) != 0)
    return nullptr;
  Value x = select.getIfFalse();
  bool matches = same.getLhs() == x && same.getRhs() == x && x.hasNUses(3) &&
                 same->hasOneUse() && isNaN->hasOneUse();
  return matches ? x : nullptr;
}

/// The product in `value`, which may be scaled by a constant.
static MatMulOp matchScores(Value value, double &scale) {
  scale = 1;
  if (!value.hasOneUse())
    return nullptr;
  if (WithScalar times = matchWithScalar<MulOp>(value)) {
    scale = *matchUniform(times.scalar);
    value = times.other;
  } else if (WithScalar over = matchWithScalar<DivOp>(value)) {
    scale = 1 / *matchUniform(over.scalar);
    value = over.other;
  }
  return value.hasOneUse() ? value.getDefiningOp<MatMulOp>() : nullptr;
}

/// softmax(query * key * scale + bias) * value
static LogicalResult recognizeAttention(MatMulOp op,
                                        PatternRewriter &rewriter) {
  Value guarded = matchZeroedNaNs(op.getLhs());
  auto softmax = (guarded ? guarded : op.getLhs()).getDefiningOp<SoftmaxOp>();
  int64_t rank = op.getType().getRank();
  if (!softmax || !op.getLhs().hasOneUse() ||
      softmax.getAxes() != ArrayRef(rank - 1))
    return failure();

  double scale = 1;
  Value bias;
  MatMulOp scores = matchScores(softmax.getInput(), scale);
  if (auto sum = softmax.getInput().getDefiningOp<AddOp>();
      sum && sum->hasOneUse()) {
    for (int side = 0; side < 2 && !scores; ++side) {
      scores = matchScores(sum->getOperand(side), scale);
      bias = sum->getOperand(1 - side);
    }
  }
  // A matrix for the whole batch is mostly weights, which are better packed.
  Shape shape = shapeOf(op.getType());
  ArrayRef<Dim> batch = ArrayRef(shape).drop_back(2);
  auto fits = [&](Tensor x) { return x.rank() == rank || product(batch) == 1; };
  if (!scores || !fits(scores.getRhs()) || !fits(op.getRhs()))
    return failure();
  TensorBuilder b(rewriter, op.getLoc());
  auto withBatch = [&](Tensor x) {
    return b.reshape(x, join(batch, {x.size(-2), x.size(-1)}));
  };
  Tensor key = withBatch(scores.getRhs()), value = withBatch(op.getRhs());
  rewriter.replaceOpWithNewOp<AttentionOp>(op, scores.getLhs(), key, value,
                                           bias, APFloat(scale),
                                           /*zero_nans=*/guarded != nullptr);
  return success();
}

namespace {
struct RecognizeComposites
    : impl::RecognizeCompositesBase<RecognizeComposites> {
  bool hasWork() override { return hasAny<SqrtOp, ErfOp, SoftmaxOp>(); }

  void runOnModel(Block &body) override {
    RewritePatternSet patterns(&getContext());
    patterns.add(recognizeNormalize).add(recognizeGelu).add(recognizeAttention);
    if (failed(applyPatternsGreedily(
            getOperation(), std::move(patterns),
            GreedyRewriteConfig().setRegionSimplificationLevel(
                GreedySimplifyRegionLevel::Disabled))))
      signalPassFailure();
  }
};
} // namespace

} // namespace oc
