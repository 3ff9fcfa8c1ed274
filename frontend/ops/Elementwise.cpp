// Arithmetic, comparisons, logic and casts.

#include "frontend/builder/ShapeFolding.h"
#include "frontend/builder/SmallTypes.h"
#include "frontend/file/ElementTypes.h"
#include "frontend/file/TensorDecoding.h"
#include "frontend/graph/Registry.h"
#include "frontend/ops/Atan2.h"

namespace oc::frontend {

template <typename Op>
static void convertUnary(Node &node, GraphBuilder &b) {
  node.setOutput(b.create<Op>(node.input(0)));
}

template <typename Op>
static void convertFloatUnary(Node &node, GraphBuilder &b) {
  node.setOutput(b.create<Op>(node.floatInput(0)));
}

/// Before opset 7 only the second operand broadcasts, starting at `axis`.
static Tensor secondOperand(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0), y = node.input(1);
  if (node.opset() >= 7)
    return y;
  node.ignore("broadcast"); // without it the shapes are equal anyway
  if (node.has("axis")) {
    int64_t missing = x.rank() - node.axis("axis", x) - y.rank();
    y = b.reshape(y,
                  nn::join(y.shape(), Shape(std::max<int64_t>(missing, 0), 1)));
  }
  return b.broadcastOnto(y, x.shape(), "the second operand");
}

template <typename Op>
static void convertBinary(Node &node, GraphBuilder &b) {
  node.setOutput(b.apply<Op>(node.input(0), secondOperand(node, b)));
}

template <typename Op>
static void convertSwapped(Node &node, GraphBuilder &b) {
  node.setOutput(b.apply<Op>(secondOperand(node, b), node.input(0)));
}

/// Applies `combine`, which broadcasts, to all inputs. Many of varying rank
/// would have too many combinations, so they get their sizes of 1 beforehand.
static void combineInputs(Node &node, GraphBuilder &b,
                          function_ref<Tensor(ArrayRef<Tensor>)> combine) {
  OnnxValues values =
      llvm::map_to_vector<1>(llvm::seq(node.inputCount()), [&](size_t number) {
        return node.datum(number).varying ? node.datum(number)
                                          : node.input(number);
      });
  if (llvm::count_if(values, [](auto &x) { return bool(x.varying); }) <= 2)
    return node.setOutput(combine(node.inputs()));
  Tensors padded;
  Dim rank;
  for (const OnnxValue &value : values) {
    padded.push_back(value.asVarying().padded(b));
    rank = b.shorten(nn::max(rank, value.asVarying().rank()));
  }
  VaryingTensor result(combine(padded), {});
  Shape shape = result.elements.shape();
  for (int64_t own = std::ssize(shape); own >= 0; --own)
    result.cases.push_back({nn::isLess(0, nn::isEqual(rank, own)),
                            Shape(ArrayRef(shape).take_back(own))});
  node.setOutput(result);
}

template <typename Op>
static void convertVariadic(Node &node, GraphBuilder &b) {
  combineInputs(node, b, [&](ArrayRef<Tensor> inputs) {
    Tensor result = inputs.front();
    for (Tensor next : inputs.drop_front())
      result = b.apply<Op>(result, next);
    return result;
  });
}

static void convertMean(Node &node, GraphBuilder &b) {
  combineInputs(node, b, [&](ArrayRef<Tensor> inputs) {
    if (!inputs.front().isFloat())
      node.floatInput(0);
    Tensor total = b.widen(inputs.front());
    for (Tensor next : inputs.drop_front())
      total = b.add(total, b.widen(next));
    return b.cast(b.div(total, static_cast<double>(inputs.size())),
                  inputs.front().elementType());
  });
}

static void requireDivisor(GraphBuilder &b, Tensor divisor, Tensor result) {
  if (divisor.isFloat())
    return;
  Tensor isZero = b.cast(b.equal(divisor, 0.0), b.int64Type());
  if (!knownElements(isZero))
    isZero = b.reduce(nn::Reduction::Max, isZero, axisRange(0, isZero.rank()));
  Dim isUnused = nn::isEqual(result.numElements(), 0);
  for (const Dim &zero : b.readIntegers(isZero))
    b.require(nn::max(nn::isLess(zero, 1), isUnused),
              "integer division by zero");
}

static void convertDiv(Node &node, GraphBuilder &b) {
  Tensor divisor = secondOperand(node, b),
         quotient = b.div(node.input(0), divisor);
  requireDivisor(b, divisor, quotient);
  node.setOutput(quotient);
}

/// Without `fmod` the result has the divisor's sign.
static void convertMod(Node &node, GraphBuilder &b) {
  Tensor divisor = node.input(1),
         rest = b.apply<nn::RemOp>(node.input(0), divisor);
  requireDivisor(b, divisor, rest);
  if (node.strictFlag("fmod"))
    return node.setOutput(rest);
  Tensor isOpposed = b.either(b.both(b.less(rest, 0.0), b.less(0.0, divisor)),
                              b.both(b.less(0.0, rest), b.less(divisor, 0.0)));
  Tensor y = b.select(isOpposed, b.add(rest, divisor), rest);
  if (y.isFloat()) // Even a zero has that sign.
    y = b.select(b.less(divisor, 0.0), b.neg(b.abs(y)), b.abs(y));
  node.setOutput(y);
}

/// An amount that is negative, or not below the width, shifts every bit out.
static void convertBitShift(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0), amount = node.input(1);
  node.text("direction");
  bool isLeft = node.choice("direction", {"LEFT", "RIGHT"}) == "LEFT";
  Tensor y = isLeft ? b.apply<nn::ShiftLeftOp>(x, amount)
                    : b.apply<nn::ShiftRightOp>(x, amount);
  Tensor fill = isLeft || x.elementType().isUnsignedInteger()
                    ? b.fullLike(x, 0)
                    : b.neg(b.cast(b.less(x, 0.0), x.elementType()));
  node.setOutput(
      b.select(b.isInside(amount, storedBits(x.elementType())), y, fill));
}

/// Wraps as multiplication does. A negative power rounds toward zero.
static Tensor integerPower(GraphBuilder &b, Tensor base, Tensor exponent) {
  exponent = b.cast(exponent, b.int64Type());
  Tensor power = b.full(b.broadcastShapes(base.shape(), exponent.shape()),
                        base.elementType(), 1);
  if (std::optional<double> times = nn::matchUniform(exponent);
      times >= 0 && times <= 8) {
    for (int i = 0; i < *times; ++i)
      power = b.mul(power, base);
    return power;
  }
  // From 64 on, only a base of -1, 0 or 1 does not overflow, so parity is
  // enough.
  Tensor magnitude = b.abs(exponent), square = base;
  magnitude = b.min(magnitude, b.either(b.both(magnitude, 1.0), 126.0));
  for (double bit = 1; bit <= 64; bit *= 2, square = b.mul(square, square))
    power = b.select(b.less(0.0, b.both(magnitude, bit)), b.mul(power, square),
                     power);
  return b.select(
      b.both(b.less(exponent, 0.0), b.invert(b.equal(b.abs(base), 1.0))), 0.0,
      power);
}

static void convertPow(Node &node, GraphBuilder &b) {
  Tensor base = node.input(0), exponent = secondOperand(node, b);
  if (!base.isFloat() && !exponent.isFloat())
    return node.setOutput(integerPower(b, base, exponent));
  // The exponent has a type of its own, whose values must not be rounded.
  Type type = nn::computeType(base.elementType());
  bool isExact = nn::computeType(exponent.elementType()).isF32();
  if (DenseElementsAttr dense = nn::matchDense(exponent);
      !isExact && dense && dense.size() == 1) {
    double value = b.readReals(exponent)->front();
    isExact = static_cast<float>(value) == value;
  }
  if (!isExact || !base.isFloat())
    type = b.doubleType();
  Tensor power = b.apply<nn::PowOp>(b.cast(base, type), b.cast(exponent, type));
  node.setOutput(b.cast(power, base.elementType()));
}

static void convertReciprocal(Node &node, GraphBuilder &b) {
  node.setOutput(b.div(1.0, node.floatInput(0)));
}

static void convertIsNaN(Node &node, GraphBuilder &b) {
  Tensor x = decode(b, node.input(0));
  if (x.isString())
    refuse("it takes only numbers, but is given strings");
  node.setOutput(b.create<nn::NotOp>(b.create<nn::EqualOp>(x, x)));
}

static void convertIsInf(Node &node, GraphBuilder &b) {
  Tensor x = decode(b, node.input(0)),
         found = b.full(x.shape(), b.boolType(), 0);
  if (!x.isFloat())
    refuse("the input has type {0}, but must be floating-point",
           x.elementType());
  // Models ask this to learn whether a value fits f16.
  x = b.roundTo(x, x.elementType());
  if (node.flag("detect_positive", true))
    found = b.equal(x, HUGE_VAL);
  if (node.flag("detect_negative", true))
    found = b.either(found, b.equal(x, -HUGE_VAL));
  node.setOutput(found);
}

static void convertSign(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  node.setOutput(
      b.select(b.less(0.0, x), 1.0, b.select(b.less(x, 0.0), -1.0, b.abs(x))));
}

static void convertErf(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  node.setOutput(
      b.cast(b.create<nn::ErfOp>(x.isFloat() ? x : b.cast(x, b.doubleType())),
             x.elementType()));
}

static void convertWhere(Node &node, GraphBuilder &b) {
  Tensor chosen = b.select(node.input(0), node.input(1), node.input(2));
  Tensor angle = recognizeAtan2(b, chosen);
  node.setOutput(angle ? angle : chosen);
}

static void castTo(Node &node, GraphBuilder &b, Type type) {
  Narrowing narrowing{node.flag("saturate", true),
                      node.choice("round_mode", {"up", "down", "nearest"}),
                      /*saturatesInfinity=*/node.opset() >= 24};
  Tensor x = node.input(0);
  if (x.isString() && nn::isSmallType(type))
    x = b.castExplicitly(x,
                         isa<FloatType>(type) ? b.floatType() : b.int64Type());
  node.setOutput(nn::isSmallType(type) || (nn::isSmallType(x.elementType()) &&
                                           !nn::isStringType(type))
                     ? convertType(b, x, type, narrowing)
                     : b.castExplicitly(x, type));
}

static void convertCast(Node &node, GraphBuilder &b) {
  castTo(node, b,
         node.opset() < 6
             ? elementType(elementTypeCode(node.text("to")), *b.getContext())
             : node.elementType("to"));
}

static void convertCastLike(Node &node, GraphBuilder &b) {
  castTo(node, b, node.input(1).elementType());
}

static void convertBitCast(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  Type type = node.elementType("to");
  if (x.isString() || nn::isStringType(type))
    refuse("strings have no bits to cast");
  if (storedBits(type) != storedBits(x.elementType()))
    refuse("types {0} and {1} differ in size", x.elementType(), type);
  node.setOutput(b.bitcast(x, type));
}

static void convertIdentity(Node &node, GraphBuilder &) {
  node.setOutput(node.isMapInput(0) ? node.mapInput(0) : node.requiredDatum(0));
}

void registerElementwise(Registry &registry) {
  registry.add("Abs", 1, convertUnary<nn::AbsOp>);
  registry.add("Add", 1, convertBinary<nn::AddOp>);
  registry.add("And", 1, convertBinary<nn::AndOp>);
  registry.add("BitCast", 26, convertBitCast);
  registry.add("BitShift", 11, convertBitShift);
  registry.add("BitwiseAnd", 18, convertBinary<nn::AndOp>);
  registry.add("BitwiseNot", 18, convertUnary<nn::NotOp>);
  registry.add("BitwiseOr", 18, convertBinary<nn::OrOp>);
  registry.add("BitwiseXor", 18, convertBinary<nn::XorOp>);
  registry.add("Cast", 1, convertCast);
  registry.add("CastLike", 15, convertCastLike);
  registry.add("Ceil", 1, convertFloatUnary<nn::CeilOp>);
  registry.add("Cos", 7, convertFloatUnary<nn::CosOp>);
  registry.add("Div", 1, convertDiv);
  registry.add("Equal", 1, convertBinary<nn::EqualOp>);
  registry.add("Erf", 9, convertErf);
  registry.add("Exp", 1, convertFloatUnary<nn::ExpOp>);
  registry.add("Floor", 1, convertFloatUnary<nn::FloorOp>);
  registry.add("Greater", 1, convertSwapped<nn::LessOp>);
  registry.add("GreaterOrEqual", 12, convertSwapped<nn::LessEqualOp>);
  registry.add("Identity", 1, convertIdentity);
  registry.add("IsInf", 10, convertIsInf);
  registry.add("IsNaN", 9, convertIsNaN);
  registry.add("Less", 1, convertBinary<nn::LessOp>);
  registry.add("LessOrEqual", 12, convertBinary<nn::LessEqualOp>);
  registry.add("Log", 1, convertFloatUnary<nn::LogOp>);
  registry.add("Max", 1, convertVariadic<nn::MaxOp>);
  registry.add("Mean", 1, convertMean);
  // ONNX Runtime saves these where a graph passes from one device to another.
  registry.add("MemcpyFromHost", 1, convertIdentity);
  registry.add("MemcpyToHost", 1, convertIdentity);
  registry.add("Min", 1, convertVariadic<nn::MinOp>);
  registry.add("Mod", 10, convertMod);
  registry.add("Mul", 1, convertBinary<nn::MulOp>);
  registry.add("Neg", 1, convertUnary<nn::NegOp>);
  registry.add("Not", 1, convertUnary<nn::NotOp>);
  registry.add("Or", 1, convertBinary<nn::OrOp>);
  registry.add("Pow", 1, convertPow);
  registry.add("Reciprocal", 1, convertReciprocal);
  registry.add("Round", 11, convertFloatUnary<nn::RoundOp>);
  registry.add("Sigmoid", 1, convertFloatUnary<nn::SigmoidOp>);
  registry.add("Sign", 9, convertSign);
  registry.add("Sin", 7, convertFloatUnary<nn::SinOp>);
  registry.add("Sqrt", 1, convertFloatUnary<nn::SqrtOp>);
  registry.add("Sub", 1, convertBinary<nn::SubOp>);
  registry.add("Sum", 1, convertVariadic<nn::AddOp>);
  registry.add("Tanh", 1, convertFloatUnary<nn::TanhOp>);
  registry.add("Where", 9, convertWhere);
  registry.add("Xor", 1, convertBinary<nn::XorOp>);
}

} // namespace oc::frontend
