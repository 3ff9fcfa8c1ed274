// Models whose scores are weighted sums of the features.

#include "frontend/graph/Registry.h"
#include "frontend/ops/Bounds.h"
#include "frontend/ops/Matrices.h"
#include "frontend/ops/ml/Features.h"
#include "frontend/ops/ml/Scores.h"

namespace oc::frontend {

/// `[rows, count]`
static Tensor linearScores(Node &node, GraphBuilder &b, int64_t count) {
  Tensor weights = constantRows(node, b, "coefficients", count),
         scores = matMul(b, featureRows(node, b, weights.size(1)),
                         b.transpose(weights, {1, 0}));
  if (node.reals("intercepts").empty())
    return scores;
  return b.add(scores, constantList(node, b, "intercepts", count));
}

static void convertLinearRegressor(Node &node, GraphBuilder &b) {
  int64_t targets = integerIn(node, "targets", 1, nn::maxAxisSize, 1);
  node.setOutput(transformScores(b, linearScores(node, b, targets),
                                 readPostTransform(node)));
}

/// A score for each class, or one for the second of two.
static int64_t countScores(Node &node, GraphBuilder &b, int64_t classes) {
  int64_t count = std::ssize(node.reals("intercepts"));
  if (count == 0) {
    Dim features = asRows(b, node.input(0)).size(1);
    count = features == std::ssize(node.reals("coefficients")) ? 1 : classes;
  }
  if (count != classes && (count != 1 || classes != 2))
    refuse("it has {0} labels, but weights for {1} classes", classes, count);
  return count;
}

static void convertLinearClassifier(Node &node, GraphBuilder &b) {
  node.ignore("multi_class"); // It tells how the model was trained.
  bool hasLabels =
      node.has("classlabels_strings") || node.has("classlabels_ints");
  Tensor labels =
      hasLabels ? classLabels(node, b, "classlabels_ints") : b.iota(2);
  int64_t classes = labels.type().getNumElements(),
          count = countScores(node, b, classes);
  Tensor scores = linearScores(node, b, count);
  PostTransform transform = readPostTransform(node);
  if (count == classes) {
    node.setOutput(bestLabels(b, scores, labels));
  } else {
    node.setOutput(binaryLabels(b, b.less(0.0, scores), labels));
    // Without a transform that makes it one, the score is a probability.
    bool isProbability =
        transform == PostTransform::None || transform == PostTransform::Probit;
    if (hasLabels)
      scores = b.concat(
          {isProbability ? b.sub(1.0, scores) : b.neg(scores), scores}, 1);
  }
  node.setOutput(transformScores(b, scores, transform), 1);
}

void registerLinearModels(Registry &registry) {
  registry.add("ai.onnx.ml.LinearClassifier", 1, convertLinearClassifier);
  registry.add("ai.onnx.ml.LinearRegressor", 1, convertLinearRegressor);
}

} // namespace oc::frontend
