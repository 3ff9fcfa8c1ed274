// Support vector machines, as LIBSVM lays them out.
//
// A distance is a small difference of large products, and a classifier's
// decision is one of long sums. So both are computed in f64.

#include "frontend/graph/Registry.h"
#include "frontend/ops/Bounds.h"
#include "frontend/ops/Matrices.h"
#include "frontend/ops/ml/Coupling.h"
#include "frontend/ops/ml/Features.h"
#include "frontend/ops/ml/Scores.h"

#include <cfloat>
#include <numeric>

namespace oc::frontend {

/// Classes share a product while it has at most this many columns.
constexpr int64_t sharedColumns = 32;

namespace {
struct SvmKernel {
  explicit SvmKernel(Node &node);

  /// `[rows, vectors]`, from `[rows, features]` and `[features, vectors]`.
  Tensor apply(GraphBuilder &b, Tensor x, Tensor vectors) const;

  StringRef kind;
  float gamma = 0, offset = 0, degree = 0;
};
} // namespace

SvmKernel::SvmKernel(Node &node)
    : kind(node.choice("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"})) {
  SmallVector<float> given = node.reals("kernel_params");
  if (given.empty())
    return;
  if (given.size() != 3)
    refuse("attribute 'kernel_params' has {0} values, but must have 3",
           given.size());
  std::tie(gamma, offset, degree) = std::tie(given[0], given[1], given[2]);
}

/// Measuring from the vectors' center keeps a feature such as a date exact.
static Tensor squaredDistances(GraphBuilder &b, Tensor x, Tensor vectors) {
  x = b.cast(b.clamp(x, -FLT_MAX, FLT_MAX), b.doubleType());
  vectors = b.cast(vectors, b.doubleType());
  Tensor center = b.mean(vectors, 1);
  x = b.sub(x, b.flatten(center));
  vectors = b.sub(vectors, center);
  Tensor squares = b.sum(b.mul(x, x), 1),
         lengths = b.sum(b.mul(vectors, vectors), 0);
  return b.add(b.add(matMul(b, x, b.mul(vectors, -2.0)), lengths), squares);
}

Tensor SvmKernel::apply(GraphBuilder &b, Tensor x, Tensor vectors) const {
  if (kind == "RBF")
    return b.exp(
        b.cast(b.mul(squaredDistances(b, x, vectors), -gamma), b.floatType()));
  Tensor affine = b.add(b.mul(matMul(b, x, vectors), gamma), offset);
  return kind == "SIGMOID" ? b.create<nn::TanhOp>(affine)
                           : b.apply<nn::PowOp>(affine, degree);
}

/// `weigh` is a linear map of rows that have an element for each of the `count`
/// support vectors. This applies it to the kernel's values, and adds `rho`.
static Tensor decide(Node &node, GraphBuilder &b, int64_t count,
                     function_ref<Tensor(Tensor)> weigh) {
  SvmKernel kernel(node);
  Tensor vectors = b.transpose(constantRows(node, b, "support_vectors", count),
                               {1, 0}),
         x = featureRows(node, b, vectors.size(0)), sums;
  if (kernel.kind == "LINEAR") {
    // The vectors are summed at compile time.
    Tensor weights = weigh(b.cast(vectors, b.doubleType()));
    sums = matMul(b, b.cast(x, b.doubleType()), weights);
  } else {
    sums = weigh(kernel.apply(b, x, vectors));
  }
  Tensor rho = constantList(node, b, "rho", sums.type().getDimSize(1));
  return b.cast(b.add(sums, b.cast(rho, sums.elementType())), b.floatType());
}

/// A machine without support vectors has `count` rows of weights, and one bias.
static Tensor decideLinearly(Node &node, GraphBuilder &b, int64_t count) {
  for (StringRef unused : {"kernel_type", "kernel_params", "support_vectors"})
    node.ignore(unused);
  Tensor weights = constantRows(node, b, "coefficients", count);
  return b.add(matMul(b, featureRows(node, b, weights.size(1)),
                      b.transpose(weights, {1, 0})),
               constantList(node, b, "rho", 1));
}

static void convertSvmRegressor(Node &node, GraphBuilder &b) {
  int64_t count = integerIn(node, "n_supports", 0, nn::maxAxisSize, 0);
  auto weigh = [&](Tensor values) {
    Tensor weights = constantList(node, b, "coefficients", count);
    return matMul(b, values,
                  b.cast(b.insertAxis(weights, 1), values.elementType()));
  };
  Tensor y =
      count == 0 ? decideLinearly(node, b, 1) : decide(node, b, count, weigh);
  if (node.flag("one_class"))
    y = b.select(b.less(0.0, y), 1.0, b.fullLike(y, -1));
  node.setOutput(transformScores(b, y, readPostTransform(node)));
}

/// The vectors come class by class, and each has a coefficient against each
/// other class. The result is `[rows, classes * (classes - 1)]`, with the sum
/// of each class against each other one.
static Tensor weighByClass(GraphBuilder &b, Tensor values, Tensor coefficients,
                           ArrayRef<int64_t> counts) {
  int64_t others = std::ssize(counts) - 1, start = 0;
  size_t together = std::max<int64_t>(sharedColumns / others, 1);
  Tensors parts;
  for (size_t first = 0; first < counts.size(); first += together) {
    ArrayRef<int64_t> group = counts.drop_front(first).take_front(together);
    SmallVector<int64_t> owners;
    for (auto [number, count] : llvm::enumerate(group))
      owners.append(count, static_cast<int64_t>(number));
    int64_t length = std::ssize(owners), width = std::ssize(group);
    Tensor isOwn = b.equal(b.alongAxis(constantVector(b, owners), 0, 3),
                           b.alongAxis(b.iota(width), 1, 3)),
           own = b.insertAxis(b.slice(coefficients, 0, start, length), 1);
    parts.push_back(
        matMul(b, b.slice(values, 1, start, length),
               b.reshape(b.select(isOwn, own, 0.0), {length, width * others})));
    start += length;
  }
  return b.concat(parts, 1);
}

/// `[rows, pairs]`, which is positive where a pair's first class wins.
static Tensor decidePairs(Node &node, GraphBuilder &b,
                          ArrayRef<int64_t> counts) {
  int64_t classes = std::ssize(counts), others = classes - 1,
          total = std::reduce(counts.begin(), counts.end());
  Tensor coefficients = b.reshape(
      constantList(node, b, "coefficients", others * total), {others, total});
  coefficients = b.cast(b.transpose(coefficients, {1, 0}), b.doubleType());
  // This bounds the number of pairs by the size of the file.
  constantList(node, b, "rho", classes * others / 2);
  return decide(node, b, total, [&](Tensor values) {
    values = b.cast(values, b.doubleType());
    if (classes == 2)
      return matMul(b, values, coefficients);
    SmallVector<int64_t> firsts, seconds;
    for (int64_t i : llvm::seq(classes))
      for (int64_t j : llvm::seq(i + 1, classes)) {
        firsts.push_back(i * others + j - 1);
        seconds.push_back(j * others + i);
      }
    Tensor sums = weighByClass(b, values, coefficients, counts);
    return b.add(b.gather(sums, constantVector(b, firsts), 1),
                 b.gather(sums, constantVector(b, seconds), 1));
  });
}

static void convertSvmClassifier(Node &node, GraphBuilder &b) {
  Tensor labels = classLabels(node, b, "classlabels_ints");
  int64_t classes = labels.type().getNumElements();
  PostTransform transform = readPostTransform(node);
  Axes counts = node.integers("vectors_per_class");
  for (int64_t count : counts)
    if (count < 0 || count > INT32_MAX)
      refuse("vectors_per_class has {0}, which is no count", count);
  bool hasProbabilities =
      node.reals("prob_a").size() + node.reals("prob_b").size() > 0;
  if (llvm::all_of(counts, [](int64_t count) { return count == 0; })) {
    if (hasProbabilities)
      refuse("it has prob_a and prob_b, but no support vectors");
    Tensor scores = decideLinearly(node, b, classes);
    node.setOutput(bestLabels(b, scores, labels));
    return node.setOutput(transformScores(b, scores, transform), 1);
  }
  if (std::ssize(counts) != classes || classes < 2)
    refuse("it has {0} labels and {1} vectors_per_class, but needs two or more "
           "of each, and as many",
           classes, counts.size());

  ClassPairs pairs(b, classes);
  Tensor scores = decidePairs(node, b, counts), firstWins = b.less(0.0, scores);
  node.setOutput(classes == 2
                     ? binaryLabels(b, b.invert(firstWins), labels)
                     : bestLabels(b, pairs.countVotes(firstWins), labels));
  if (hasProbabilities) {
    Tensor slopes = constantList(node, b, "prob_a", pairs.size()),
           offsets = constantList(node, b, "prob_b", pairs.size());
    scores = pairs.couple(
        b.create<nn::SigmoidOp>(b.neg(b.add(b.mul(scores, slopes), offsets))));
  } else if (classes == 2) {
    scores = b.concat({b.neg(scores), scores}, 1);
  }
  node.setOutput(transformScores(b, scores, transform), 1);
}

void registerSupportVectors(Registry &registry) {
  registry.add("ai.onnx.ml.SVMClassifier", 1, convertSvmClassifier);
  registry.add("ai.onnx.ml.SVMRegressor", 1, convertSvmRegressor);
}

} // namespace oc::frontend
