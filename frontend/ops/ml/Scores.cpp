#include "frontend/ops/ml/Scores.h"

#include "frontend/ops/ml/Features.h"

#include <numbers>

namespace oc::frontend {

/// The kernel of `nn.softmax` runs its vectors along a row, and would leave
/// most of their lanes idle with so few classes.
constexpr int64_t fewClasses = 4;

PostTransform readPostTransform(Node &node) {
  static constexpr StringRef names[] = {"NONE", "SOFTMAX", "LOGISTIC",
                                        "SOFTMAX_ZERO", "PROBIT"};
  return PostTransform(llvm::find(names, node.choice("post_transform", names)) -
                       names);
}

static Tensor softmaxOfRows(GraphBuilder &b, Tensor scores) {
  if (scores.size(1).bounds().high > fewClasses)
    return b.create<nn::SoftmaxOp>(scores, Axes{1});
  Tensor weights =
      b.exp(b.sub(scores, b.reduce(nn::Reduction::Max, scores, 1)));
  return b.div(weights, b.sum(weights, 1));
}

/// Scores that are all but zero take no part, and give zero.
static Tensor softmaxOfNonzero(GraphBuilder &b, Tensor scores) {
  Tensor isZero = b.lessEqual(b.abs(scores), 1e-7);
  return b.select(isZero, 0.0,
                  softmaxOfRows(b, b.select(isZero, -HUGE_VAL, scores)));
}

/// The normal distribution's quantile, by Winitzki's approximation of the
/// inverse error function. ONNX's reference and ONNX Runtime both use that.
static Tensor probit(GraphBuilder &b, Tensor p) {
  constexpr double a = 0.147;
  Tensor x = b.sub(b.add(p, p), 1.0),
         logarithm = b.log(b.mul(b.sub(1.0, x), b.add(1.0, x))),
         offset = b.add(b.mul(logarithm, 0.5), 2 / (std::numbers::pi * a));
  Tensor root = b.sqrt(b.sub(b.mul(offset, offset), b.mul(logarithm, 1 / a))),
         size = b.mul(b.sqrt(b.max(b.sub(root, offset), 0.0)),
                      std::numbers::sqrt2);
  return b.select(b.less(x, 0.0), b.neg(size), size);
}

Tensor transformScores(GraphBuilder &b, Tensor scores,
                       PostTransform transform) {
  switch (transform) {
  case PostTransform::None:
    return scores;
  case PostTransform::Softmax:
    return softmaxOfRows(b, scores);
  case PostTransform::Logistic:
    return b.create<nn::SigmoidOp>(scores);
  case PostTransform::SoftmaxZero:
    return softmaxOfNonzero(b, scores);
  case PostTransform::Probit:
    return probit(b, scores);
  }
  llvm_unreachable("every transform has a case");
}

Tensor classLabels(Node &node, GraphBuilder &b, StringRef integers) {
  return keyList(node, b, "classlabels_strings", integers);
}

Tensor binaryLabels(GraphBuilder &b, Tensor isSecond, Tensor labels) {
  return b.select(b.flatten(isSecond), b.pick(labels, 0, 1),
                  b.pick(labels, 0, 0));
}

Tensor bestLabels(GraphBuilder &b, Tensor scores, Tensor labels) {
  if (scores.isFloat())
    scores = b.select(b.equal(scores, scores), scores, -HUGE_VAL);
  Tensor isBest = b.equal(scores, b.reduce(nn::Reduction::Max, scores, 1)),
         classes = b.cast(b.positions(scores.shape(), 1), b.int32Type());
  Tensor first = b.reduce(nn::Reduction::Min,
                          b.select(isBest, classes, double(INT32_MAX)), 1);
  return b.gather(labels, b.flatten(first), 0);
}

} // namespace oc::frontend
