// Activation functions.

#include "frontend/ops/Activations.h"

#include "frontend/Registry.h"

#include <numbers>

namespace oc::frontend {

Tensor softplus(Builder &b, Tensor x) {
  // max(x, 0) + log(1 + e), with e so small at times that the sum loses it.
  Tensor e = b.create<nn::ExpOp>(b.create<nn::NegOp>(b.create<nn::AbsOp>(x)));
  Tensor sum = b.add(e, 1.0), kept = b.sub(sum, 1.0);
  Tensor corrected = b.mul(b.create<nn::LogOp>(sum), b.div(e, kept));
  return b.add(b.max(x, 0.0), b.select(b.less(0.0, kept), corrected, e));
}

static const Activation activations[] = {
    {"Affine",
     2,
     {1, 0},
     [](Builder &b, Tensor x, double alpha, double beta) {
       return b.add(b.mul(x, alpha), beta);
     }},
    {"Elu",
     1,
     {1},
     [](Builder &b, Tensor x, double alpha, double) {
       return b.select(b.less(x, 0.0),
                       b.mul(b.sub(b.create<nn::ExpOp>(x), 1.0), alpha), x);
     }},
    {"HardSigmoid",
     2,
     {0.2F, 0.5F},
     [](Builder &b, Tensor x, double alpha, double beta) {
       return b.min(b.max(b.add(b.mul(x, alpha), beta), 0.0), 1.0);
     }},
    {"LeakyRelu",
     1,
     {0.01F},
     [](Builder &b, Tensor x, double alpha, double) {
       return b.select(b.less(x, 0.0), b.mul(x, alpha), x);
     }},
    {"Relu",
     0,
     {},
     [](Builder &b, Tensor x, double, double) { return b.max(x, 0.0); }},
    {"ScaledTanh",
     2,
     {1, 1},
     [](Builder &b, Tensor x, double alpha, double beta) {
       return b.mul(b.create<nn::TanhOp>(b.mul(x, beta)), alpha);
     }},
    {"Sigmoid",
     0,
     {},
     [](Builder &b, Tensor x, double, double) {
       return b.create<nn::SigmoidOp>(x);
     }},
    {"Softplus",
     0,
     {},
     [](Builder &b, Tensor x, double, double) { return softplus(b, x); }},
    {"Softsign",
     0,
     {},
     [](Builder &b, Tensor x, double, double) {
       return b.div(x, b.add(b.create<nn::AbsOp>(x), 1.0));
     }},
    {"Tanh",
     0,
     {},
     [](Builder &b, Tensor x, double, double) {
       return b.create<nn::TanhOp>(x);
     }},
    {"ThresholdedRelu",
     1,
     {1},
     [](Builder &b, Tensor x, double alpha, double) {
       return b.select(b.less(alpha, x), x, 0.0);
     }},
};

const Activation &Activation::named(StringRef name) {
  for (const Activation &activation : activations)
    if (activation.name.equals_insensitive(name))
      return activation;
  refuse("activation '{0}' is unknown", name);
}

/// For an operator that is one of `activations`.
static void convertActivation(Node &node, Builder &b) {
  const Activation &activation = Activation::named(node.type());
  Tensor x = node.floatInput(0);
  float alpha = activation.parameters > 0
                    ? node.real("alpha", activation.defaults[0])
                    : 0;
  float beta =
      activation.parameters > 1 ? node.real("beta", activation.defaults[1]) : 0;
  node.setOutput(
      b.cast(activation.apply(b, b.widen(x), alpha, beta), x.elementType()));
}

static void convertRelu(Node &node, Builder &b) {
  node.setOutput(b.max(node.input(0), 0.0));
}

/// The one axis of `shape` whose size is not 1, if the shape is static.
static std::optional<int64_t> onlyLongAxis(ArrayRef<Dim> shape) {
  auto isLong = [](const Dim &size) { return size != 1; };
  const Dim *first = llvm::find_if(shape, isLong);
  if (llvm::count_if(shape, isLong) != 1 || !first->isConstant())
    return std::nullopt;
  return first - shape.begin();
}

static void convertPRelu(Node &node, Builder &b) {
  Tensor x = node.input(0), slope = node.input(1);
  Builder::requireSameType(x, slope);
  // Before opset 7, a vector has a slope for each channel.
  if (node.opset() < 7 && slope.rank() == 1 && x.rank() > 1)
    slope = b.alongAxis(slope, 0, x.rank() - 1);
  Tensor slopes = b.broadcastOnto(slope, x.shape(), "the slope");

  std::optional<int64_t> longAxis = onlyLongAxis(slope.shape());
  if (!longAxis)
    return node.setOutput(b.select(b.less(x, 0.0), b.mul(x, slopes), x));
  int64_t axis = x.rank() - slope.rank() + *longAxis;
  Dim channels = slope.numElements();
  node.setOutput(b.create<nn::PReluOp>(b.requireSize(x, axis, channels, "X"),
                                       b.reshape(slope, channels), axis));
}

/// The bounds were attributes before opset 11.
static void convertClip(Node &node, Builder &b) {
  Tensor x = node.input(0);
  auto bound = [&](StringRef name, size_t number, float fallback) {
    if (node.opset() >= 11)
      return node.optionalInput(number);
    return b.full({}, x.elementType(), node.real(name, fallback));
  };
  constexpr float largest = std::numeric_limits<float>::max();
  if (Tensor low = bound("min", 1, -largest))
    x = b.max(x, b.broadcastOnto(low, x.shape(), "min"));
  if (Tensor high = bound("max", 2, largest))
    x = b.min(x, b.broadcastOnto(high, x.shape(), "max"));
  node.setOutput(x);
}

static void convertGelu(Node &node, Builder &b) {
  Tensor input = node.floatInput(0);
  if (node.choice("approximate", {"none", "tanh"}) == "none")
    return node.setOutput(b.create<nn::GeluOp>(input));
  Tensor x = b.widen(input);
  Tensor cubic = b.add(x, b.mul(b.mul(b.mul(x, x), x), 0.044715));
  Tensor gate =
      b.create<nn::TanhOp>(b.mul(cubic, std::sqrt(2 / std::numbers::pi)));
  node.setOutput(
      b.cast(b.mul(b.mul(x, 0.5), b.add(gate, 1.0)), input.elementType()));
}

/// Opset 13 narrowed Softmax to one axis. Earlier versions normalize over
/// `axis` and all axes after it together.
static void convertSoftmax(Node &node, Builder &b) {
  Tensor x = node.floatInput(0);
  bool oneAxis = node.opset() >= 13;
  int64_t first = node.axis("axis", x, /*fallback=*/oneAxis ? -1 : 1);
  node.setOutput(b.create<nn::SoftmaxOp>(
      x, axisRange(first, oneAxis ? first + 1 : x.rank())));
}

void registerActivations(Registry &registry) {
  registry.add("Clip", 1, convertClip);
  registry.add("Elu", 1, convertActivation);
  registry.add("Gelu", 20, convertGelu);
  registry.add("HardSigmoid", 1, convertActivation);
  registry.add("LeakyRelu", 1, convertActivation);
  registry.add("PRelu", 1, convertPRelu);
  registry.add("Relu", 1, convertRelu);
  registry.add("Softmax", 1, convertSoftmax);
  registry.add("Softplus", 1, convertActivation);
  registry.add("Softsign", 1, convertActivation);
  registry.add("ThresholdedRelu", 10, convertActivation);
}

} // namespace oc::frontend
