// The quantized operators of ONNX Runtime's own domain. Most dequantize, apply
// a standard operator and quantize again.

#include "frontend/ops/microsoft/Quantized.h"

#include "frontend/graph/Registry.h"
#include "frontend/ops/Bounds.h"
#include "frontend/ops/Matrices.h"
#include "frontend/ops/Pools.h"
#include "frontend/ops/Quantization.h"
#include "frontend/ops/Windows.h"

namespace oc::frontend {

static Tensor spreadOnto(GraphBuilder &b, Tensor parameter,
                         ArrayRef<Dim> shape) {
  return b.broadcastOnto(parameter.numElements() == 1 ? b.reshape(parameter, {})
                                                      : parameter,
                         shape, "a scale or zero point");
}

Tensor dequantized(GraphBuilder &b, Tensor x, Tensor scale, Tensor zero) {
  scale = spreadOnto(b, b.widen(scale), x.shape());
  zero = spreadOnto(b, zero ? zero : b.full({}, x.elementType(), 0), x.shape());
  return b.create<nn::DequantizeOp>(x, scale, zero);
}

Tensor dequantizedWhole(Node &node, GraphBuilder &b, Tensor x,
                        size_t scaleInput, size_t zeroInput) {
  Tensor zero = node.optionalInput(zeroInput);
  return dequantized(b, x,
                     b.requireScalar(node.floatInput(scaleInput), "a scale"),
                     zero ? b.requireScalar(zero, "a zero point") : zero);
}

/// The input of that number, whose one scale and zero point follow it.
static Tensor dequantizedInput(Node &node, GraphBuilder &b, size_t number) {
  return dequantizedWhole(node, b, node.input(number), number + 1, number + 2);
}

namespace {
/// How a result becomes bytes.
struct Requantization {
  /// The zero point follows the scale, and without one the type is `like`'s.
  Requantization(Node &node, GraphBuilder &b, size_t scaleInput, Tensor like)
      : b(b), scale(b.widen(b.requireScalar(node.floatInput(scaleInput),
                                            "the result's scale"))),
        zero(node.optionalInput(scaleInput + 1)) {
    zero = zero ? b.requireScalar(zero, "the result's zero point")
                : b.full({}, like.elementType(), 0);
  }

  /// As QuantizeLinear does.
  Tensor apply(Tensor y) const { return quantizeWhole(b, y, scale, zero); }
  /// With the zero point added before the rounding, so that an odd one sends
  /// ties the other way. Sums and means of equal scales have many.
  Tensor applyRoundingLast(Tensor y) const {
    return quantizeWhole(
        b, b.add(b.div(y, scale), b.cast(zero, scale.elementType())),
        b.fullLike(scale, 1), b.fullLike(zero, 0));
  }

  GraphBuilder &b;
  Tensor scale, zero;
};
} // namespace

static StringRef plainName(Node &node) {
  return node.type().drop_front(StringRef("QLinear").size());
}

static void convertQuantizedUnary(Node &node, GraphBuilder &b) {
  Tensor y = node.convertAs(plainName(node), 13, dequantizedInput(node, b, 0));
  node.setOutput(Requantization(node, b, 3, node.input(0)).apply(y));
}

static void convertQuantizedBinary(Node &node, GraphBuilder &b) {
  Tensor y = node.convertAs(
      plainName(node), 13,
      {dequantizedInput(node, b, 0), dequantizedInput(node, b, 3)});
  node.setOutput(
      Requantization(node, b, 6, node.input(0)).applyRoundingLast(y));
}

template <bool IsGlobal>
static void convertQuantizedPool(Node &node, GraphBuilder &b) {
  Tensor x = dequantizedInput(node, b, 0);
  spatialShape(b, x);
  bool isChannelsLast = node.flag("channels_last");
  x = isChannelsLast ? channelsFirst(b, x) : x;
  Tensor y = IsGlobal ? b.mean(x, axisRange(2, x.rank()))
                      : averagePool(node, b, x, /*countsOverhang=*/true);
  y = isChannelsLast ? channelsLast(b, y) : y;
  Requantization result(node, b, 3, node.input(0));
  node.setOutput(IsGlobal ? result.apply(y) : result.applyRoundingLast(y));
}

/// `opset` says whether the axes after `axis` count too, but its default is the
/// last axis in any.
static void convertQLinearSoftmax(Node &node, GraphBuilder &b) {
  Tensor x = dequantizedInput(node, b, 0);
  int64_t axis = node.axis("axis", x, -1);
  bool isOneAxis = integerIn(node, "opset", 1, INT32_MAX, 13) >= 13;
  Tensor y = b.create<nn::SoftmaxOp>(
      x, axisRange(axis, isOneAxis ? axis + 1 : x.rank()));
  // ONNX Runtime gives a probability of 1 a whole number of steps.
  Requantization result(node, b, 3, node.input(0));
  y = b.mul(y, b.floor(b.div(1.0, result.scale)));
  result.scale = b.fullLike(result.scale, 1);
  node.setOutput(result.apply(y));
}

static void convertQLinearWhere(Node &node, GraphBuilder &b) {
  Tensor x = dequantizedInput(node, b, 1), y = dequantizedInput(node, b, 4);
  node.setOutput(Requantization(node, b, 7, node.input(1))
                     .apply(b.select(node.input(0), x, y)));
}

static void convertQLinearConcat(Node &node, GraphBuilder &b) {
  Tensors parts;
  for (size_t number = 2; number < node.inputCount(); number += 3)
    parts.push_back(dequantizedInput(node, b, number));
  Tensor y = node.convertAs("Concat", 13, parts);
  node.setOutput(Requantization(node, b, 0, node.input(2)).apply(y));
}

static void convertQGemm(Node &node, GraphBuilder &b) {
  auto matrix = [&](size_t number, StringRef flag) {
    Tensor x = node.input(number);
    b.require(x.rank() == 2, "expected a matrix, but got shape {}",
              {x.shape()});
    return dequantized(b, node.flag(flag) ? b.transpose(x, {1, 0}) : x,
                       node.floatInput(number + 1),
                       node.optionalInput(number + 2));
  };
  b.requireScalar(node.input(1), "a_scale");
  Tensor lhs = matrix(0, "transA"), y = matMul(b, lhs, matrix(3, "transB"));
  if (Tensor bias = node.optionalInput(6))
    y = b.add(y, b.broadcastOnto(b.mul(b.cast(bias, y.elementType()),
                                       b.mul(node.input(1), node.input(4))),
                                 y.shape(), "C"));
  y = b.mul(y, node.real("alpha", 1));
  if (node.optionalInput(7) || node.optionalInput(8))
    y = Requantization(node, b, 7, node.input(8)).apply(y);
  node.setOutput(y);
}

void setBiased(Node &node, GraphBuilder &b, Tensor y, size_t biasInput,
               Type type) {
  if (node.optionalInput(biasInput))
    y = b.add(y, b.requireLength(b.flatten(b.widen(node.floatInput(biasInput))),
                                 y.size(-1), "the bias"));
  node.setOutput(b.cast(y, type));
}

/// The exact product of two tensors less their zero points, times `scale`. That
/// broadcasts onto the product, as in the Mul that these operators replace.
static Tensor scaledProduct(GraphBuilder &b, Tensor lhs, Tensor leftZero,
                            Tensor rhs, Tensor rightZero, Tensor scale) {
  Tensor one = b.full({}, b.int32Type(), 1);
  lhs = dequantized(b, lhs, one, leftZero);
  Tensor sums = matMul(b, lhs, dequantized(b, rhs, one, rightZero));
  return b.mul(b.cast(sums, scale.elementType()),
               spreadOnto(b, scale, sums.shape()));
}

static void convertMatMulIntegerToFloat(Node &node, GraphBuilder &b) {
  Tensor leftScale = node.floatInput(2);
  Tensor scale = b.mul(b.widen(leftScale), b.widen(node.floatInput(3)));
  Tensor y = scaledProduct(b, node.input(0), node.optionalInput(4),
                           node.input(1), node.optionalInput(5), scale);
  setBiased(node, b, y, 6, leftScale.elementType());
}

static void convertDynamicQuantizeMatMul(Node &node, GraphBuilder &b) {
  auto [bytes, scale, zero] =
      quantizeDynamically(b, b.widen(node.floatInput(0)));
  Tensor y = scaledProduct(b, bytes, zero, node.input(1), node.optionalInput(3),
                           b.mul(scale, b.widen(node.floatInput(2))));
  setBiased(node, b, y, 4, node.input(0).elementType());
}

void registerMicrosoftQuantized(Registry &registry) {
  registry.add("com.microsoft.DynamicQuantizeMatMul", 1,
               convertDynamicQuantizeMatMul);
  registry.add("com.microsoft.MatMulIntegerToFloat", 1,
               convertMatMulIntegerToFloat);
  registry.add("com.microsoft.QGemm", 1, convertQGemm);
  registry.add("com.microsoft.QLinearAdd", 1, convertQuantizedBinary);
  registry.add("com.microsoft.QLinearAveragePool", 1,
               convertQuantizedPool<false>);
  registry.add("com.microsoft.QLinearConcat", 1, convertQLinearConcat);
  registry.add("com.microsoft.QLinearGlobalAveragePool", 1,
               convertQuantizedPool<true>);
  registry.add("com.microsoft.QLinearLeakyRelu", 1, convertQuantizedUnary);
  registry.add("com.microsoft.QLinearMul", 1, convertQuantizedBinary);
  registry.add("com.microsoft.QLinearSigmoid", 1, convertQuantizedUnary);
  registry.add("com.microsoft.QLinearSoftmax", 1, convertQLinearSoftmax);
  registry.add("com.microsoft.QLinearWhere", 1, convertQLinearWhere);
}

} // namespace oc::frontend
