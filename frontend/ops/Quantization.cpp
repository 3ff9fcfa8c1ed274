// Linear quantization, and the operators on quantized tensors. Their products
// are written on dequantized operands, which a pass turns back into bytes.

#include "frontend/ops/Quantization.h"

#include "frontend/builder/SmallTypes.h"
#include "frontend/graph/Registry.h"
#include "frontend/ops/Matrices.h"
#include "frontend/ops/Windows.h"

namespace oc::frontend {

/// Repeats a scale or zero point, which is for all of `x` or for each position
/// on `axis`.
static Tensor spreadParameter(GraphBuilder &b, Tensor parameter, Tensor x,
                              int64_t axis, StringRef what) {
  if (parameter.numElements() == 1 || x.rank() == 0)
    return b.broadcast(b.requireScalar(parameter, what), x.shape());
  axis = normalizeAxes(axis, x.rank()).front();
  parameter = b.broadcastOnto(parameter, x.size(axis), what);
  return b.broadcast(b.alongAxis(parameter, axis, x.rank()), x.shape());
}

Tensor spreadBlocks(GraphBuilder &b, Tensor parameters, int64_t axis,
                    int64_t block, const Dim &size) {
  return b.slice(b.repeatEach(parameters, axis, block), axis, 0, size);
}

/// Spreads a parameter as the node's attributes say, perhaps in blocks.
static Tensor linearParameter(Node &node, GraphBuilder &b, Tensor parameter,
                              Tensor x, StringRef what) {
  int64_t block = node.integer("block_size", 0), axis = node.integer("axis", 1);
  if (block < 0 || block > INT32_MAX)
    refuse("block_size {0} is negative or too large", block);
  if (block == 0 || parameter.numElements() == 1)
    return spreadParameter(b, parameter, x, axis, what);
  axis = node.axis("axis", x, 1);
  Shape blocks = x.shape();
  blocks[axis] = nn::ceilDiv(blocks[axis], block);
  return spreadBlocks(b, b.requireShape(parameter, blocks, what), axis, block,
                      x.size(axis));
}

static void convertQuantizeLinear(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0), scale = decode(b, node.input(1)),
         zero = node.optionalInput(2);
  Type type = node.elementType("output_dtype",
                               zero ? zero.elementType() : b.uint8Type());
  // Only since opset 23 is the division as narrow as the scale.
  Type precision = scale.isFloat() ? scale.elementType() : b.floatType();
  precision = node.opset() < 23 ? nn::computeType(precision)
                                : node.elementType("precision", precision);
  if (!isa<FloatType>(precision))
    refuse("precision is {0}, but must be a floating-point type", precision);
  if (!zero)
    zero = b.full({}, type, 0);
  if (zero.elementType() != type)
    refuse("output_dtype is {0}, but the zero point has type {1}", type,
           zero.elementType());
  x = b.roundTo(x, precision);
  scale = linearParameter(node, b, b.roundTo(scale, precision), x, "the scale");
  zero = linearParameter(node, b, decode(b, zero), x, "the zero point");
  if (precision != x.elementType()) {
    x = b.roundTo(b.div(x, scale), precision);
    scale = b.fullLike(x, 1);
  }
  Narrowing narrowing{.saturates = node.flag("saturate", true)};
  if (zero.isFloat()) {
    Tensor scaled = b.cast(b.div(x, scale), b.doubleType());
    // Adding a zero would lose the sign of another.
    scaled = b.select(b.equal(zero, 0.0), scaled,
                      b.add(scaled, b.cast(zero, b.doubleType())));
    return node.setOutput(convertType(b, scaled, type, narrowing));
  }
  Tensor y = b.create<nn::QuantizeOp>(x, scale, zero);
  node.setOutput(nn::isSmallType(type) ? saturateTo(b, y, type) : y);
}

static void convertDequantizeLinear(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0), scale = decode(b, node.input(1)),
         zero = node.optionalInput(2);
  Type type = node.elementType("output_dtype", scale.elementType());
  if (zero)
    GraphBuilder::requireSameType(x, zero);
  x = decode(b, x);
  zero = linearParameter(
      node, b, zero ? decode(b, zero) : b.full({}, x.elementType(), 0), x,
      "the zero point");
  scale = linearParameter(node, b, b.widen(scale), x, "the scale");
  Tensor y = nn::byteWidth(x.elementType()) > 2
                 ? b.mul(b.cast(b.sub(x, zero), scale.elementType()), scale)
                 : b.create<nn::DequantizeOp>(x, scale, zero);
  node.setOutput(b.cast(y, type));
}

Tensor quantizeWhole(GraphBuilder &b, Tensor x, Tensor scale, Tensor zero) {
  return b.create<nn::QuantizeOp>(x, b.broadcast(scale, x.shape()),
                                  b.broadcast(zero, x.shape()));
}

std::array<Tensor, 3> quantizeDynamically(GraphBuilder &b, Tensor x) {
  auto extreme = [&](nn::Reduction kind) {
    return b.reshape(b.reduce(kind, x, axisRange(0, x.rank())), {});
  };
  Tensor low = b.min(extreme(nn::Reduction::Min), 0.0);
  Tensor range = b.sub(b.max(extreme(nn::Reduction::Max), 0.0), low);
  Tensor scale =
      b.select(b.apply<nn::EqualOp>(range, 0.0), 1.0, b.div(range, 255.0));
  Tensor zero = quantizeWhole(b, b.create<nn::NegOp>(low), scale,
                              b.full({}, b.uint8Type(), 0));
  return {quantizeWhole(b, x, scale, zero), scale, zero};
}

static void convertDynamicQuantizeLinear(Node &node, GraphBuilder &b) {
  for (auto [number, output] :
       llvm::enumerate(quantizeDynamically(b, node.floatInput(0))))
    node.setOutput(output, number);
}

/// A parameter of a matrix or a filter, in a shape that broadcasts onto it. A
/// vector lies along `axis`.
static Tensor factorParameter(GraphBuilder &b, Tensor parameter, Tensor x,
                              int64_t axis) {
  if (parameter.numElements() == 1)
    return b.reshape(parameter, {});
  if (parameter.rank() != 1 || x.rank() < 2)
    return parameter;
  return b.alongAxis(parameter, axis < 0 ? axis + x.rank() : axis, x.rank());
}

/// An input less its zero point, which is another input, as `i32`.
static Tensor centered(Node &node, GraphBuilder &b, size_t number,
                       size_t zeroNumber, int64_t axis) {
  Tensor x = node.input(number), zero = node.optionalInput(zeroNumber);
  zero =
      zero ? factorParameter(b, zero, x, axis) : b.full({}, x.elementType(), 0);
  GraphBuilder::requireSameType(x, zero);
  return b.create<nn::DequantizeOp>(
      x, b.full(x.shape(), b.int32Type(), 1),
      b.broadcastOnto(zero, x.shape(), "a zero point"));
}

static void convertMatMulInteger(Node &node, GraphBuilder &b) {
  Tensor lhs = centered(node, b, 0, 2, -2), rhs = centered(node, b, 1, 3, -1);
  node.setOutput(matMul(b, lhs, rhs));
}

static void convertConvInteger(Node &node, GraphBuilder &b) {
  Tensor x = centered(node, b, 0, 2, 1), filter = centered(node, b, 1, 3, 0);
  node.setOutput(convolve(node, b, x, filter, {}));
}

/// Quantizes the sums of a QLinear operator, whose factors have these scales.
static void setRequantized(Node &node, GraphBuilder &b, Tensor sums,
                           Tensor leftScale, Tensor rightScale) {
  Tensor scale = b.widen(b.requireScalar(node.floatInput(6), "y_scale"));
  Tensor factor = b.div(b.mul(b.widen(leftScale), b.widen(rightScale)), scale);
  Tensor scaled = b.mul(b.cast(sums, factor.elementType()),
                        b.broadcastOnto(factor, sums.shape(), "a scale"));
  node.setOutput(quantizeWhole(b, scaled, b.fullLike(scale, 1),
                               b.requireScalar(node.input(7), "y_zero_point")));
}

static void convertQLinearMatMul(Node &node, GraphBuilder &b) {
  Tensor lhs = centered(node, b, 0, 2, -2), rhs = centered(node, b, 3, 5, -1);
  Tensor leftScale = factorParameter(b, node.floatInput(1), lhs, -2);
  Tensor rightScale = factorParameter(b, node.floatInput(4), rhs, -1);
  // A product with a vector lacks that vector's axis.
  auto dropAxis = [&](Tensor scale, int64_t fromEnd) {
    Shape shape = scale.shape();
    if (scale.rank() >= fromEnd)
      shape.erase(shape.end() - fromEnd);
    return b.reshape(scale, shape);
  };
  setRequantized(node, b, matMul(b, lhs, rhs),
                 rhs.rank() == 1 ? dropAxis(leftScale, 1) : leftScale,
                 lhs.rank() == 1 ? dropAxis(rightScale, 2) : rightScale);
}

static void convertQLinearConv(Node &node, GraphBuilder &b) {
  Tensor x = centered(node, b, 0, 2, 1), filter = centered(node, b, 3, 5, 0);
  Tensor sums = convolve(node, b, x, filter, node.optionalInput(8));
  Tensor inputScale = b.requireScalar(node.floatInput(1), "x_scale");
  setRequantized(node, b, sums, inputScale,
                 factorParameter(b, node.floatInput(4), sums, 1));
}

void registerQuantization(Registry &registry) {
  registry.add("ConvInteger", 10, convertConvInteger);
  registry.add("DequantizeLinear", 10, convertDequantizeLinear);
  registry.add("DynamicQuantizeLinear", 11, convertDynamicQuantizeLinear);
  registry.add("MatMulInteger", 10, convertMatMulInteger);
  registry.add("QLinearConv", 10, convertQLinearConv);
  registry.add("QLinearMatMul", 10, convertQLinearMatMul);
  registry.add("QuantizeLinear", 10, convertQuantizeLinear);
}

} // namespace oc::frontend
