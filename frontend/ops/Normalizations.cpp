// The normalizations. Each computes in f32, or in f64 for f64 data or such a
// `stash_type`, and rounds to the data's type once.

#include "frontend/graph/Registry.h"

namespace oc::frontend {

static double epsilon(Node &node) { return node.real("epsilon", 1e-5F); }

static Type stashType(Node &node, GraphBuilder &b) {
  Type type = node.elementType("stash_type", b.floatType());
  if (!isa<FloatType>(type) || nn::isSmallType(type))
    refuse("stash_type is {0}, but must be a float of 16 bits or more", type);
  return type;
}

/// `x` in the type that the node computes in.
static Tensor stashed(Node &node, GraphBuilder &b, Tensor x) {
  return stashType(node, b).isF64() ? b.cast(x, b.doubleType()) : b.widen(x);
}

/// The mean and the variance of `x` over `axes`.
static std::pair<Tensor, Tensor> moments(GraphBuilder &b, Tensor x,
                                         ArrayRef<int64_t> axes) {
  Tensor mean = b.mean(x, axes), centered = b.sub(x, mean);
  return {mean, b.mean(b.mul(centered, centered), axes)};
}

/// Normalizes `x` over `first` and all axes after it.
static Tensor normalize(Node &node, GraphBuilder &b, Tensor x, int64_t first) {
  return b.create<nn::NormalizeOp>(x, axisRange(first, x.rank()),
                                   APFloat(epsilon(node)));
}

/// An input with a value for each position on axis 1 of `x`, in the type of `x`
/// and shaped to broadcast onto it.
static Tensor channelInput(Node &node, GraphBuilder &b, size_t number, Tensor x,
                           StringRef what) {
  Tensor vector = b.requireLength(node.floatInput(number), x.size(1), what);
  return b.alongAxis(b.cast(vector, x.elementType()), 1, x.rank());
}

static Tensor scaleAndShift(Node &node, GraphBuilder &b, Tensor x) {
  Tensor scale = channelInput(node, b, 1, x, "the scale");
  return b.add(b.mul(x, scale), channelInput(node, b, 2, x, "the bias"));
}

/// Before opset 14, a node in training is known by its further outputs.
static bool usesBatchStatistics(Node &node) {
  if (node.opset() >= 14)
    return node.flag("training_mode");
  node.ignore("is_test");
  return llvm::any_of(llvm::seq<size_t>(1, 5),
                      [&](size_t number) { return node.wantsOutput(number); });
}

static void convertBatchNormalization(Node &node, GraphBuilder &b) {
  double momentum = node.real("momentum", 0.9F);
  Tensor input = node.floatInput(0, /*minRank=*/1);
  Tensor x = b.widen(input);
  // A vector is one channel. Without `spatial`, each element of a sample is
  // one.
  bool perElement = x.rank() == 1 || !node.flag("spatial", true);
  Shape sample(ArrayRef(x.shape()).drop_front());
  if (perElement)
    x = b.reshape(x, {x.size(0), nn::product(sample)});
  auto parameter = [&](size_t number, StringRef what) {
    Tensor given = node.floatInput(number);
    if (!perElement)
      return channelInput(node, b, number, x, what);
    given =
        b.requireLength(b.reshape(given, given.numElements()), x.size(1), what);
    return b.cast(given, x.elementType());
  };
  Tensor scale = parameter(1, "the scale"), bias = parameter(2, "the bias");
  Tensor mean = parameter(3, "the mean"),
         variance = parameter(4, "the variance");
  if (usesBatchStatistics(node)) {
    auto setLike = [&](size_t input, Tensor value, size_t output) {
      Tensor like = node.input(input);
      node.setOutput(b.reshape(b.cast(value, like.elementType()), like.shape()),
                     output);
    };
    auto update = [&](Tensor running, Tensor own) {
      return b.add(b.mul(running, momentum), b.mul(own, 1 - momentum));
    };
    Axes axes = axisRange(0, x.rank());
    axes.erase(axes.begin() + 1);
    auto [batchMean, batchVariance] = moments(b, x, axes);
    setLike(3, update(mean, batchMean), 1);
    setLike(4, update(variance, batchVariance), 2);
    mean = batchMean;
    variance = batchVariance;
    // As in ONNX Runtime, the saved variance is kept as its inverse root.
    setLike(3, mean, 3);
    setLike(4, b.inverseDeviation(variance, epsilon(node)), 4);
  }
  Tensor gain =
      b.div(scale, b.create<nn::SqrtOp>(b.add(variance, epsilon(node))));
  Tensor y = b.add(b.mul(b.sub(x, mean), gain), bias);
  node.setOutput(b.cast(b.reshape(y, input.shape()), input.elementType()));
}

static void convertInstanceNormalization(Node &node, GraphBuilder &b) {
  Tensor x = node.floatInput(0, /*minRank=*/3);
  Tensor y = scaleAndShift(node, b, normalize(node, b, b.widen(x), 2));
  node.setOutput(b.cast(y, x.elementType()));
}

/// Scale and bias are per group in opset 18, and per channel from opset 21.
static void convertGroupNormalization(Node &node, GraphBuilder &b) {
  Tensor x = node.floatInput(0, /*minRank=*/2);
  int64_t groups = node.integer("num_groups");
  if (groups < 1)
    refuse("num_groups is {0}, but must be positive", groups);
  b.require(nn::isEqual(nn::mod(x.size(1), groups), 0),
            "{} channels are not divisible by num_groups {}",
            {x.size(1), Dim(groups)});
  Shape grouped = x.shape();
  grouped[1] = nn::floorDiv(x.size(1), groups);
  grouped.insert(grouped.begin() + 1, groups);

  Tensor y = normalize(node, b, b.reshape(stashed(node, b, x), grouped), 2);
  y = node.opset() < 21 ? b.reshape(scaleAndShift(node, b, y), x.shape())
                        : scaleAndShift(node, b, b.reshape(y, x.shape()));
  node.setOutput(b.cast(y, x.elementType()));
}

/// Before opset 17 it is ONNX Runtime's, whose result has the scale's type.
static void convertLayerNormalization(Node &node, GraphBuilder &b) {
  Tensor x = stashed(node, b, node.floatInput(0));
  int64_t first = node.axis("axis", x, -1);
  auto parameter = [&](size_t number, StringRef what) {
    return b.broadcastOnto(b.cast(node.floatInput(number), x.elementType()),
                           x.shape(), what);
  };
  Tensor y = b.mul(normalize(node, b, x, first), parameter(1, "the scale"));
  if (node.optionalInput(2))
    y = b.add(y, parameter(2, "the bias"));
  node.setOutput(
      b.cast(y, node.input(node.opset() < 17 ? 1 : 0).elementType()));

  if (!node.wantsOutput(1) && !node.wantsOutput(2))
    return;
  auto [mean, variance] = moments(b, x, axisRange(first, x.rank()));
  Type stash = stashType(node, b);
  node.setOutput(b.cast(mean, stash), 1);
  node.setOutput(b.cast(b.inverseDeviation(variance, epsilon(node)), stash), 2);
}

/// The result has the type of the scale.
static void convertRMSNormalization(Node &node, GraphBuilder &b) {
  Tensor x = stashed(node, b, node.floatInput(0)), scale = node.floatInput(1);
  Tensor meanSquare =
      b.mean(b.mul(x, x), axisRange(node.axis("axis", x, -1), x.rank()));
  Tensor factor = b.inverseDeviation(meanSquare, epsilon(node));
  Tensor y =
      b.mul(b.mul(x, factor), b.broadcastOnto(b.cast(scale, x.elementType()),
                                              x.shape(), "the scale"));
  node.setOutput(b.cast(y, scale.elementType()));
  if (node.type() == "SimplifiedLayerNormalization")
    node.setOutput(b.cast(factor, stashType(node, b)), 1);
}

/// In increasing order. Before opset 9 a flag chose between two lists.
static Axes varianceAxes(Node &node, int64_t rank) {
  Axes given = node.has("axes") ? node.integers("axes") : Axes{0, 2, 3};
  if (node.opset() < 9 && node.flag("across_channels"))
    given.push_back(1);
  if (given.empty())
    return axisRange(0, rank);
  std::set<int64_t> axes;
  for (int64_t axis : given)
    // ONNX Runtime leaves out the default axes that the input lacks.
    if (node.has("axes") || axis < rank)
      axes.insert(normalizeAxes(axis, rank).front());
  return {axes.begin(), axes.end()};
}

static void convertMeanVarianceNormalization(Node &node, GraphBuilder &b) {
  Tensor input = node.floatInput(0), x = b.widen(input);
  auto [mean, variance] = moments(b, x, varianceAxes(node, x.rank()));
  Tensor y = b.sub(x, mean);
  if (node.opset() >= 9 || node.flag("normalize_variance", true))
    y = b.div(y, b.add(b.sqrt(variance), node.real("epsilon", 1e-9F)));
  node.setOutput(b.cast(y, input.elementType()));
}

static void convertLRN(Node &node, GraphBuilder &b) {
  Tensor input = node.floatInput(0, /*minRank=*/2),
         x = b.around(b.widen(input), 1);
  int64_t size = node.integer("size");
  if (size < 1 || size > INT32_MAX)
    refuse("size {0} is not positive, or is too large", size);
  Tensor sums =
      b.create<nn::PoolOp>(x.type(), nn::Pooling::Sum, b.mul(x, x), Axes{size},
                           Axes{1}, Axes{1}, b.dimsAttr(Dim((size - 1) / 2)));
  double alpha = node.real("alpha", 1e-4F), bias = node.real("bias", 1),
         exponent = -node.real("beta", 0.75);
  Tensor base = b.add(b.mul(sums, alpha / static_cast<double>(size)), bias);
  // The quicker form needs a positive base.
  Tensor y =
      b.mul(x, alpha >= 0 && bias > 0 ? b.exp(b.mul(b.log(base), exponent))
                                      : b.apply<nn::PowOp>(base, exponent));
  node.setOutput(b.reshape(b.cast(y, input.elementType()), input.shape()));
}

void registerNormalizations(Registry &registry) {
  registry.add("BatchNormalization", 1, convertBatchNormalization);
  registry.add("GroupNormalization", 18, convertGroupNormalization);
  registry.add("InstanceNormalization", 1, convertInstanceNormalization);
  registry.add("LRN", 1, convertLRN);
  // ONNX Runtime's optimizer writes this and the simplified one at any opset.
  registry.add("LayerNormalization", 1, convertLayerNormalization);
  registry.add("MeanVarianceNormalization", 1,
               convertMeanVarianceNormalization);
  registry.add("RMSNormalization", 23, convertRMSNormalization);
  registry.add("SimplifiedLayerNormalization", 1, convertRMSNormalization);
}

} // namespace oc::frontend
