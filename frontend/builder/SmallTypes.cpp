#include "frontend/builder/SmallTypes.h"

namespace oc::frontend {

static double allBits(Type type) {
  return std::ldexp(1, static_cast<int>(type.getIntOrFloatBitWidth())) - 1;
}

Tensor decode(GraphBuilder &b, Tensor x) {
  Type type = x.elementType();
  if (!nn::isSmallType(type))
    return x;
  Tensor bits = b.both(b.bitcast(x, b.uint8Type()), allBits(type));
  if (auto real = dyn_cast<FloatType>(type)) {
    SmallVector<double> values;
    for (unsigned code = 0; code <= allBits(type); ++code)
      values.push_back(
          APFloat(real.getFloatSemantics(), APInt(real.getWidth(), code))
              .convertToDouble());
    return b.gather(
        b.cast(b.reals(values, Dim(std::ssize(values))), b.floatType()),
        b.cast(bits, b.int32Type()), 0);
  }
  if (type.isUnsignedInteger())
    return bits;
  double sign = (allBits(type) + 1) / 2;
  return b.cast(b.sub(b.apply<nn::XorOp>(bits, sign), sign),
                b.ops().getI8Type());
}

/// The fields of an `f64`.
constexpr double fractionBits = 52, exponentBias = 1023;

static Tensor exponentOf(GraphBuilder &b, Tensor magnitude) {
  return b.sub(b.apply<nn::ShiftRightOp>(b.bitcast(magnitude, b.int64Type()),
                                         fractionBits),
               exponentBias);
}

static Tensor twoToThe(GraphBuilder &b, Tensor exponent) {
  return b.bitcast(
      b.apply<nn::ShiftLeftOp>(b.add(exponent, exponentBias), fractionBits),
      b.doubleType());
}

/// The codes of `f8E8M0FNU` are exponents, from 2^-127 to 2^127, and then NaN.
static Tensor encodePowerOfTwo(GraphBuilder &b, Tensor x, Narrowing narrowing) {
  constexpr double bias = 127, notANumber = 255;
  Tensor magnitude = b.abs(x), inside = b.clamp(magnitude, 0x1p-127, 0x1p127);
  Tensor exponent = exponentOf(b, inside),
         fraction = b.mul(inside, twoToThe(b, b.neg(exponent)));
  if (narrowing.rounding != "down")
    exponent = b.add(exponent, b.cast(narrowing.rounding == "up"
                                          ? b.less(1.0, fraction)
                                          : b.lessEqual(1.5, fraction),
                                      b.int64Type()));
  return b.select(b.equal(magnitude, narrowing.saturates ? magnitude : inside),
                  b.add(exponent, bias), notANumber);
}

static Tensor encodeFloat(GraphBuilder &b, Tensor x, FloatType type,
                          Narrowing narrowing) {
  const llvm::fltSemantics &format = type.getFloatSemantics();
  auto codeOf = [](const APFloat &value) {
    return static_cast<double>(value.bitcastToAPInt().getZExtValue());
  };
  double largest = codeOf(APFloat::getLargest(format)),
         sign = (allBits(type) + 1) / 2;
  double digits = APFloat::semanticsPrecision(format) - 1,
         lowest = APFloat::semanticsMinExponent(format);
  bool hasNaN = APFloat::semanticsHasNaN(format),
       hasInfinity = APFloat::semanticsHasInf(format);
  double notANumber =
      hasNaN ? (hasInfinity ? largest + 3 : codeOf(APFloat::getNaN(format)))
             : largest;
  bool hasOneZero = notANumber == sign;

  // The codes count the representable values in order, so a carry out of the
  // fraction gives the right one.
  Tensor magnitude = b.min(b.abs(x), 0x1p20), isNumber = b.equal(x, x);
  Tensor exponent = b.max(exponentOf(b, magnitude), lowest);
  Tensor steps = b.create<nn::RoundOp>(
      b.mul(magnitude, twoToThe(b, b.sub(digits, exponent))));
  Tensor code = b.add(b.mul(b.sub(exponent, lowest), std::exp2(digits)),
                      b.cast(steps, b.int64Type()));

  double beyond = narrowing.saturates || !hasNaN ? largest
                  : hasInfinity                  ? largest + 1
                                                 : notANumber;
  code = b.select(b.less(largest, code), beyond, code);
  if (hasOneZero && !narrowing.saturatesInfinity)
    isNumber = b.less(b.abs(x), HUGE_VAL);
  Tensor isNegative = b.less(b.bitcast(x, b.int64Type()), 0.0);
  if (hasOneZero)
    isNegative = b.both(isNegative, b.less(0.0, code));
  return b.select(isNumber, b.select(isNegative, b.either(code, sign), code),
                  notANumber);
}

Tensor convertType(GraphBuilder &b, Tensor x, Type type, Narrowing narrowing) {
  if (x.elementType() == type)
    return x;
  x = decode(b, x);
  if (!nn::isSmallType(type))
    return b.cast(x, type);
  Tensor code;
  if (isa<Float8E8M0FNUType>(type))
    code = encodePowerOfTwo(b, b.cast(x, b.doubleType()), narrowing);
  else if (auto real = dyn_cast<FloatType>(type))
    code = encodeFloat(b, b.cast(x, b.doubleType()), real, narrowing);
  else // Even a float wraps, as in ONNX's own tests.
    code = b.both(
        b.cast(x.isFloat() ? b.cast(x, b.int32Type()) : x, b.uint8Type()),
        allBits(type));
  return b.bitcast(b.cast(code, b.uint8Type()), type);
}

Tensor saturateTo(GraphBuilder &b, Tensor x, Type type) {
  double lowest = type.isUnsignedInteger() ? 0 : -(allBits(type) + 1) / 2;
  return convertType(b, b.clamp(x, lowest, lowest + allBits(type)), type);
}

} // namespace oc::frontend
