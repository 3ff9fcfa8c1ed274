// Activation functions.

#include "frontend/ops/Activations.h"

#include "frontend/graph/Registry.h"
#include "frontend/ops/Selections.h"
#include "frontend/ops/Transcendentals.h"

#include <numbers>

namespace oc::frontend {

static Tensor softplus(GraphBuilder &b, Tensor x) {
  return b.add(b.max(x, 0.0), logOfOnePlus(b, b.exp(b.neg(b.abs(x)))));
}

static Tensor exponentialLinear(GraphBuilder &b, Tensor x, double alpha) {
  return b.select(b.less(x, 0.0), b.mul(expMinusOne(b, x), alpha), x);
}

static Tensor hardSigmoid(GraphBuilder &b, Tensor x, double alpha,
                          double beta) {
  return b.clamp(b.add(b.mul(x, alpha), beta), 0.0, 1.0);
}

static const Activation activations[] = {
    {"Affine",
     2,
     {1, 0},
     [](GraphBuilder &b, Tensor x, double alpha, double beta) {
       return b.add(b.mul(x, alpha), beta);
     }},
    {"Celu",
     1,
     {1},
     [](GraphBuilder &b, Tensor x, double alpha, double) {
       return b.select(b.less(x, 0.0),
                       b.mul(expMinusOne(b, b.div(x, alpha)), alpha), x);
     }},
    {"Elu",
     1,
     {1},
     [](GraphBuilder &b, Tensor x, double alpha, double) {
       return exponentialLinear(b, x, alpha);
     }},
    {"HardSigmoid", 2, {0.2F, 0.5F}, hardSigmoid},
    {"HardSwish",
     0,
     {},
     [](GraphBuilder &b, Tensor x, double, double) {
       return b.mul(x, hardSigmoid(b, x, 1. / 6, 0.5));
     }},
    {"Mish",
     0,
     {},
     [](GraphBuilder &b, Tensor x, double, double) {
       return b.mul(x, b.create<nn::TanhOp>(softplus(b, x)));
     }},
    {"Swish",
     1,
     {1},
     [](GraphBuilder &b, Tensor x, double alpha, double) {
       return b.mul(x, b.create<nn::SigmoidOp>(b.mul(x, alpha)));
     }},
    {"LeakyRelu",
     1,
     {0.01F},
     [](GraphBuilder &b, Tensor x, double alpha, double) {
       return b.select(b.less(x, 0.0), b.mul(x, alpha), x);
     }},
    {"ParametricSoftplus",
     2,
     {1, 1},
     [](GraphBuilder &b, Tensor x, double alpha, double beta) {
       return b.mul(softplus(b, b.mul(x, beta)), alpha);
     }},
    {"Relu",
     0,
     {},
     [](GraphBuilder &b, Tensor x, double, double) { return b.max(x, 0.0); }},
    {"ScaledTanh",
     2,
     {1, 1},
     [](GraphBuilder &b, Tensor x, double alpha, double beta) {
       return b.mul(b.create<nn::TanhOp>(b.mul(x, beta)), alpha);
     }},
    {"Sigmoid",
     0,
     {},
     [](GraphBuilder &b, Tensor x, double, double) {
       return b.create<nn::SigmoidOp>(x);
     }},
    {"Softplus",
     0,
     {},
     [](GraphBuilder &b, Tensor x, double, double) { return softplus(b, x); }},
    {"Softsign",
     0,
     {},
     [](GraphBuilder &b, Tensor x, double, double) {
       return b.div(x, b.add(b.create<nn::AbsOp>(x), 1.0));
     }},
    {"Tanh",
     0,
     {},
     [](GraphBuilder &b, Tensor x, double, double) {
       return b.create<nn::TanhOp>(x);
     }},
    {"ThresholdedRelu",
     1,
     {1},
     [](GraphBuilder &b, Tensor x, double alpha, double) {
       return b.select(b.less(alpha, x), x, 0.0);
     }},
};

const Activation &Activation::named(StringRef name) {
  for (const Activation &activation : activations)
    if (activation.name.equals_insensitive(name))
      return activation;
  refuse("activation '{0}' is unknown", name);
}

void convertActivation(Node &node, GraphBuilder &b) {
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

/// The defaults had four decimals before opset 6.
static void convertSelu(Node &node, GraphBuilder &b) {
  bool isRough = node.opset() < 6;
  float alpha = node.real("alpha", isRough ? 1.6732F : 1.67326319F),
        gamma = node.real("gamma", isRough ? 1.0507F : 1.05070102F);
  Tensor x = node.floatInput(0), y = exponentialLinear(b, b.widen(x), alpha);
  node.setOutput(b.cast(b.mul(y, gamma), x.elementType()));
}

static void convertShrink(Node &node, GraphBuilder &b) {
  Tensor input = node.input(0),
         x = input.isFloat() ? b.widen(input) : b.cast(input, b.doubleType());
  double bias = node.real("bias", 0), threshold = node.real("lambd", 0.5);
  Tensor y = b.select(b.less(x, -threshold), b.add(x, bias),
                      b.select(b.less(threshold, x), b.sub(x, bias), 0.0));
  node.setOutput(b.cast(y, input.elementType()));
}

static void convertRelu(Node &node, GraphBuilder &b) {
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

static void convertPRelu(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0), slope = node.input(1);
  GraphBuilder::requireSameType(x, slope);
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

/// The bounds were attributes before opset 11. An omitted one is the type's
/// largest finite value, except that a 16-bit float, being computed in f32, has
/// none.
static void convertClip(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  Type type = x.elementType();
  auto bound = [&](StringRef name, size_t number, float sign) {
    float fallback = sign * std::numeric_limits<float>::max();
    if (node.opset() < 11)
      return b.full({}, type, node.real(name, fallback));
    Tensor given = node.optionalInput(number);
    if (given || !(type.isF32() || type.isF64()))
      return given;
    return b.full({}, type,
                  type.isF32() ? fallback
                               : sign * std::numeric_limits<double>::max());
  };
  if (Tensor low = bound("min", 1, -1))
    x = b.max(x, b.broadcastOnto(low, x.shape(), "min"));
  if (Tensor high = bound("max", 2, 1))
    x = b.min(x, b.broadcastOnto(high, x.shape(), "max"));
  node.setOutput(x);
}

Tensor approximateGelu(GraphBuilder &b, Tensor x) {
  // (1 + tanh(u)) / 2 is sigmoid(2u).
  Tensor cubic = b.add(x, b.mul(b.mul(b.mul(x, x), x), 0.044715));
  return b.mul(x, b.create<nn::SigmoidOp>(
                      b.mul(cubic, 2 * std::sqrt(2 / std::numbers::pi))));
}

static void convertGelu(Node &node, GraphBuilder &b) {
  Tensor x = node.floatInput(0);
  bool isExact = node.choice("approximate", {"none", "tanh"}) == "none";
  node.setOutput(isExact
                     ? b.create<nn::GeluOp>(x)
                     : b.cast(approximateGelu(b, b.widen(x)), x.elementType()));
}

/// Applies the activation `gate`, which takes the node's attributes, to the
/// first input, and multiplies by the second.
static void convertGated(Node &node, GraphBuilder &b, StringRef gate) {
  Tensor x = node.floatInput(0),
         factor = b.requireShape(node.input(1), x.shape(), "B");
  node.setOutput(b.mul(node.convertAs(gate, node.opset(), x), factor));
}

static void convertGeGLU(Node &node, GraphBuilder &b) {
  convertGated(node, b, "Gelu");
}

static void convertSwiGLU(Node &node, GraphBuilder &b) {
  convertGated(node, b, "Swish");
}

/// Opset 13 narrowed Softmax to one axis. Earlier versions normalize over
/// `axis` and all axes after it together.
static Axes softmaxAxes(Node &node, Tensor x) {
  bool oneAxis = node.opset() >= 13;
  int64_t first = node.axis("axis", x, /*fallback=*/oneAxis ? -1 : 1);
  return axisRange(first, oneAxis ? first + 1 : x.rank());
}

static void convertSoftmax(Node &node, GraphBuilder &b) {
  Tensor x = node.floatInput(0);
  node.setOutput(b.create<nn::SoftmaxOp>(x, softmaxAxes(node, x)));
}

static void convertLogSoftmax(Node &node, GraphBuilder &b) {
  Tensor input = node.floatInput(0), x = b.widen(input);
  Axes axes = softmaxAxes(node, x);
  Tensor peak = b.reduce(nn::Reduction::Max, x, axes);
  Tensor y = b.sub(b.sub(x, peak), logSumExpBelow(b, x, peak, axes));
  node.setOutput(b.cast(y, input.elementType()));
}

/// As in ArgMax, a NaN counts as the largest.
static void convertHardmax(Node &node, GraphBuilder &b) {
  Tensor x = node.floatInput(0);
  Axes axes = softmaxAxes(node, x);
  Shape shape = x.shape();
  int64_t axis = axes.front();
  if (axes.size() > 1)
    x = b.reshape(x, nn::join(ArrayRef(shape).take_front(axis),
                              nn::product(ArrayRef(shape).drop_front(axis))));
  Tensor isLargest = b.either(b.equal(x, b.reduce(nn::Reduction::Max, x, axis)),
                              b.invert(b.equal(x, x)));
  Tensor isFirst =
      b.equal(b.positions(x.shape(), axis), firstPositions(b, isLargest, axis));
  node.setOutput(b.reshape(b.cast(isFirst, x.elementType()), shape));
}

void registerActivations(Registry &registry) {
  registry.add("Celu", 12, convertActivation);
  registry.add("Clip", 1, convertClip);
  registry.add("Elu", 1, convertActivation);
  registry.add("GeGLU", 29, convertGeGLU);
  registry.add("Gelu", 20, convertGelu);
  registry.add("HardSigmoid", 1, convertActivation);
  registry.add("HardSwish", 14, convertActivation);
  registry.add("Hardmax", 1, convertHardmax);
  registry.add("LeakyRelu", 1, convertActivation);
  registry.add("LogSoftmax", 1, convertLogSoftmax);
  registry.add("Mish", 18, convertActivation);
  registry.add("PRelu", 1, convertPRelu);
  registry.add("Relu", 1, convertRelu);
  registry.add("Selu", 1, convertSelu);
  registry.add("Shrink", 9, convertShrink);
  registry.add("Softmax", 1, convertSoftmax);
  registry.add("Softplus", 1, convertActivation);
  registry.add("Softsign", 1, convertActivation);
  registry.add("SwiGLU", 28, convertSwiGLU);
  registry.add("Swish", 24, convertActivation);
  registry.add("ThresholdedRelu", 1, convertActivation);
}

} // namespace oc::frontend
