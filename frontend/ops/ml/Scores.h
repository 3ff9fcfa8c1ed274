// How the scores of a model become its outputs: probabilities and labels.

#pragma once

#include "frontend/graph/Node.h"

namespace oc::frontend {

/// In the order in which TreeEnsemble numbers them.
enum class PostTransform : uint8_t {
  None,
  Softmax,
  Logistic,
  SoftmaxZero,
  Probit
};

/// The one that the attribute `post_transform` names.
PostTransform readPostTransform(Node &node);

/// Applies `transform` to each row of `[rows, classes]`.
Tensor transformScores(GraphBuilder &b, Tensor scores, PostTransform transform);

/// A classifier's labels as a constant vector that is not empty: those in
/// `classlabels_strings`, or else those in the attribute `integers`.
Tensor classLabels(Node &node, GraphBuilder &b, StringRef integers);

/// For each row of `[rows, 1]`, the second of `labels` if it is true, and else
/// the first.
Tensor binaryLabels(GraphBuilder &b, Tensor isSecond, Tensor labels);

/// For each row of `[rows, classes]`, the one of `labels` that has the first
/// largest score. A NaN is smaller than any other score.
Tensor bestLabels(GraphBuilder &b, Tensor scores, Tensor labels);

} // namespace oc::frontend
