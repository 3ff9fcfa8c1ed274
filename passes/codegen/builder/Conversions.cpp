// LLVM would convert half floats by calling compiler-rt, which a compiled model
// does not link, so those conversions are spelled out in integer arithmetic.

#include "passes/codegen/builder/Conversions.h"

#include "dialects/nn/Tensor.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

namespace oc::codegen {

using namespace arith;

constexpr int64_t f32Magnitude = 0x7fffffff, f32Infinity = 0x7f800000;
/// The difference of the exponent biases of f32 and f16, in an f32's bits.
constexpr int64_t f16Rebias = (127 - 15) << 23;

static bool isHalf(Type type) { return type.isF16() || type.isBF16(); }

static Lanes withSign(Lanes x, bool isUnsigned) {
  return {x.code(), x.value(), isUnsigned};
}

static Lanes widenF16(Lanes half) {
  FunctionBuilder &code = half.code();
  if (code.target.hasF16Conversions)
    return half.convert<BitcastOp>(code.getF16Type())
        .convert<ExtFOp>(code.getF32Type());
  Lanes bits = half.convert<ExtUIOp>(code.getI32Type());
  Lanes magnitude = bits & 0x7fff;
  Lanes normal = (magnitude << 13) + f16Rebias;
  Lanes denormal =
      bitsOf(magnitude.convert<SIToFPOp>(code.getF32Type()) * 0x1p-24);
  Lanes wide = select(magnitude < 0x400, denormal,
                      select(magnitude < 0x7c00, normal, normal | f32Infinity));
  return floatFromBits(wide | ((bits & 0x8000) << 16));
}

static Lanes narrowToF16(Lanes x) {
  FunctionBuilder &code = x.code();
  if (code.target.hasF16Conversions)
    return bitsOf(x.convert<TruncFOp>(code.getF16Type()));
  Lanes magnitude = bitsOf(x) & f32Magnitude;
  // Adding a half makes the last place of the sum that of an f16 denormal.
  Lanes denormal = bitsOf(abs(x) + 0.5) & 0x7ff;
  Lanes normal =
      (magnitude - f16Rebias + 0xfff + ((magnitude >> 13) & 1)) >> 13;
  Lanes bits = select(abs(x) < 0x1p-14, denormal, atMost(normal, 0x7c00));
  bits = select(isNan(x), 0x7e00, bits) | ((bitsOf(x) >> 16) & 0x8000);
  return bits.convert<TruncIOp>(code.getI16Type());
}

/// The bits that `fromStorage` has made `x` of, or null.
static Value storedBF16(Value x) {
  auto cast = x.getDefiningOp<BitcastOp>();
  auto shift = cast ? cast.getIn().getDefiningOp<ShLIOp>() : nullptr;
  auto widened = shift ? shift.getLhs().getDefiningOp<ExtUIOp>() : nullptr;
  APInt amount;
  return widened && getElementTypeOrSelf(widened.getIn()).isInteger(16) &&
                 matchPattern(shift.getRhs(), m_ConstantInt(&amount)) &&
                 amount == 16
             ? widened.getIn()
             : Value();
}

static Lanes narrowToBF16(Lanes x) {
  if (Value stored = storedBF16(x.value()))
    return x.with(stored);
  Lanes bits = bitsOf(x);
  Lanes rounded = (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
  return select(isNan(x), (bits >> 16) | 0x40, rounded)
      .convert<TruncIOp>(x.code().getI16Type());
}

/// Narrows an f64 to f32 so that a second rounding gives the nearest value: an
/// inexact result is the neighbour whose last bit is set.
static Lanes roundToOdd(Lanes x) {
  FunctionBuilder &code = x.code();
  Lanes nearest = x.convert<TruncFOp>(code.getF32Type());
  Lanes back = nearest.convert<ExtFOp>(code.getF64Type());
  Lanes bits = bitsOf(nearest);
  Lanes towardZero = select(abs(back) > abs(x), bits - 1, bits);
  return floatFromBits(select(back != x, towardZero | 1, bits));
}

Type storageType(Type element) {
  if (element.isF32() || element.isF64())
    return element;
  return IntegerType::get(element.getContext(), 8 * nn::byteWidth(element));
}

Lanes fromStorage(Lanes stored, Type element) {
  if (element.isF16())
    return widenF16(stored);
  if (element.isBF16())
    return floatFromBits(stored.convert<ExtUIOp>(stored.code().getI32Type())
                         << 16);
  if (element.isInteger(1))
    return stored != 0;
  return withSign(stored, element.isUnsignedInteger());
}

Lanes toStorage(Lanes x, Type element) {
  if (element.isF16())
    return narrowToF16(x);
  if (element.isBF16())
    return narrowToBF16(x);
  return element.isInteger(1) ? x.convert<ExtUIOp>(x.code().getI8Type()) : x;
}

Lanes roundTo(Lanes x, Type element) {
  return isHalf(element) ? fromStorage(toStorage(x, element), element) : x;
}

static Lanes resize(Lanes x, unsigned width) {
  Type type = x.code().getIntegerType(width);
  if (x.type().getIntOrFloatBitWidth() > width)
    return x.convert<TruncIOp>(type);
  if (x.type() == type)
    return x;
  return x.isUnsigned() ? x.convert<ExtUIOp>(type) : x.convert<ExtSIOp>(type);
}

/// Rounds toward zero and saturates. NaN gives 0.
static Lanes floatToInteger(Lanes x, Type element) {
  unsigned width = element.getIntOrFloatBitWidth();
  bool isUnsigned = element.isUnsignedInteger();
  int magnitudeBits = static_cast<int>(width) - !isUnsigned;
  // Unlike the largest integer, these two are exact in any float type.
  double end = std::ldexp(1, magnitudeBits), lowest = isUnsigned ? 0 : -end;
  Lanes inside = atLeast(select(x < end, x, 0), lowest);
  // Vectors are converted to signed words, which hold all narrower values.
  Type word = x.code().getIntegerType(std::max(width, 32U));
  Lanes integer = isUnsigned && width >= 32 ? inside.convert<FPToUIOp>(word)
                                            : inside.convert<FPToSIOp>(word);
  return select(x >= end, llvm::maxUIntN(magnitudeBits), integer);
}

static Lanes castToFloat(Lanes x, Type element) {
  FunctionBuilder &code = x.code();
  Type type = nn::computeType(element);
  if (!x.isFloat()) {
    // Through f64, so that an integer of up to 53 bits is rounded only once.
    bool isWide = x.type().getIntOrFloatBitWidth() > 16;
    Type first = isHalf(element) && isWide ? code.getF64Type() : type;
    x = x.isUnsigned() ? x.convert<UIToFPOp>(first)
                       : x.convert<SIToFPOp>(first);
  }
  if (x.type().isF64() && isHalf(element))
    x = roundToOdd(x);
  else if (x.type() != type)
    x = type.isF64() ? x.convert<ExtFOp>(type) : x.convert<TruncFOp>(type);
  return roundTo(withSign(x, false), element);
}

Lanes castTo(Lanes x, Type element) {
  if (isa<FloatType>(element))
    return castToFloat(x, element);
  if (element.isInteger(1))
    return x != 0;
  if (x.isFloat())
    x = floatToInteger(x, element);
  return withSign(resize(x, element.getIntOrFloatBitWidth()),
                  element.isUnsignedInteger());
}

Lanes reinterpret(Lanes x, Type from, Type to) {
  Lanes stored = toStorage(x, from);
  return fromStorage(stored.type() == storageType(to)
                         ? stored
                         : stored.convert<BitcastOp>(storageType(to)),
                     to);
}

Lanes toIndex(Lanes integer) {
  Type index = integer.code().getIndexType();
  return withSign(integer.isUnsigned() ? integer.convert<IndexCastUIOp>(index)
                                       : integer.convert<IndexCastOp>(index),
                  false);
}

Lanes fromIndex(Lanes index, Type element) {
  return castTo(index.convert<IndexCastOp>(index.code().getI64Type()), element);
}

} // namespace oc::codegen
