#include "passes/codegen/Number.h"

#include "dialects/nn/Tensor.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

namespace oc::codegen {

using namespace arith;

Number Number::of(Code &code, Type type, const Number &literal) {
  auto as = [&]<typename T>(T) {
    return std::visit([](auto x) { return static_cast<T>(x); }, literal.plain);
  };
  if (nn::isCode(type))
    type = code.getIntegerType(8, /*isSigned=*/false);
  if (isa<FloatType>(type))
    return {code,
            code.constant(code.getFloatAttr(nn::computeType(type), as(0.0)))};
  if (type.isIndex())
    return {code, code.constant(code.getIndexAttr(as(int64_t())))};
  unsigned width = type.getIntOrFloatBitWidth();
  APInt bits(width, as(int64_t()), /*isSigned=*/true, /*implicitTrunc=*/true);
  return {code,
          code.constant(code.getIntegerAttr(code.getIntegerType(width), bits)),
          type.isUnsignedInteger() || width == 1};
}

Type Number::type() const { return getElementTypeOrSelf(generated); }

Number Number::literal(const Number &other) const {
  return other ? other : with(of(*owner, type(), other).value());
}

Type Number::shaped(Type element) const {
  return isVector() ? owner->vectorOf(element) : element;
}

Number splat(const Number &x) {
  Code &code = x.code();
  if (x.isVector() || code.lanes == 1)
    return x;
  VectorType type = code.vectorOf(x.type());
  if (Attribute value; matchPattern(x.value(), m_Constant(&value)))
    return x.with(code.constant(DenseElementsAttr::get(type, value)));
  return x.with(vector::BroadcastOp::create(code, type, x.value()));
}

void unify(std::initializer_list<Number *> operands) {
  Number model = **llvm::find_if(operands, [](Number *x) { return bool(*x); });
  for (Number *x : operands)
    *x = model.literal(*x);
  if (llvm::any_of(operands, [](Number *x) { return x->isVector(); }))
    for (Number *x : operands)
      *x = splat(*x);
}

template <typename FloatOp, typename SignedOp = FloatOp,
          typename UnsignedOp = SignedOp>
static Number binary(Number a, Number b) {
  unify({&a, &b});
  if (a.isFloat())
    return a.with(FloatOp::create(a.code(), a.value(), b.value()));
  if (a.isUnsigned())
    return a.with(UnsignedOp::create(a.code(), a.value(), b.value()));
  return a.with(SignedOp::create(a.code(), a.value(), b.value()));
}

Number operator+(Number a, Number b) { return binary<AddFOp, AddIOp>(a, b); }
Number operator-(Number a, Number b) { return binary<SubFOp, SubIOp>(a, b); }
Number operator*(Number a, Number b) { return binary<MulFOp, MulIOp>(a, b); }
Number operator&(Number a, Number b) { return binary<AndIOp>(a, b); }
Number operator|(Number a, Number b) { return binary<OrIOp>(a, b); }
Number operator^(Number a, Number b) { return binary<XOrIOp>(a, b); }
Number operator~(Number a) { return a ^ -1; }
Number operator<<(Number a, Number b) { return binary<ShLIOp>(a, b); }
Number operator>>(Number a, Number b) {
  return binary<ShRSIOp, ShRSIOp, ShRUIOp>(a, b);
}
Number operator-(Number a) { return a.isFloat() ? a.apply<NegFOp>() : 0 - a; }

Number operator/(Number a, Number b) {
  unify({&a, &b});
  auto divide = binary<DivFOp, DivSIOp, DivUIOp>;
  if (APInt divisor;
      a.isFloat() || (matchPattern(b.value(), m_ConstantInt(&divisor)) &&
                      divisor.isStrictlyPositive()))
    return divide(a, b);
  b = select(b == 0, 1, b);
  if (a.isUnsigned())
    return divide(a, b);
  Number negates = b == -1;
  return select(negates, -a, divide(a, select(negates, 1, b)));
}

static Number compare(Number a, Number b, CmpFPredicate ofFloats,
                      CmpIPredicate ofSigned, CmpIPredicate ofUnsigned) {
  unify({&a, &b});
  Code &code = a.code();
  if (a.isFloat())
    return {code, CmpFOp::create(code, ofFloats, a.value(), b.value()), true};
  return {code,
          CmpIOp::create(code, a.isUnsigned() ? ofUnsigned : ofSigned,
                         a.value(), b.value()),
          true};
}

Number operator==(Number a, Number b) {
  return compare(a, b, CmpFPredicate::OEQ, CmpIPredicate::eq,
                 CmpIPredicate::eq);
}
Number operator!=(Number a, Number b) {
  return compare(a, b, CmpFPredicate::UNE, CmpIPredicate::ne,
                 CmpIPredicate::ne);
}
Number operator<(Number a, Number b) {
  return compare(a, b, CmpFPredicate::OLT, CmpIPredicate::slt,
                 CmpIPredicate::ult);
}
Number operator<=(Number a, Number b) {
  return compare(a, b, CmpFPredicate::OLE, CmpIPredicate::sle,
                 CmpIPredicate::ule);
}

Number select(Number condition, Number ifTrue, Number ifFalse) {
  unify({&ifTrue, &ifFalse});
  if (condition.isVector())
    ifTrue = splat(ifTrue), ifFalse = splat(ifFalse);
  return ifTrue.with(SelectOp::create(ifTrue.code(), condition.value(),
                                      ifTrue.value(), ifFalse.value()));
}

Number multiplyAdd(Number a, Number b, Number c) {
  unify({&a, &b, &c});
  if (!a.isFloat() || !a.code().target.hasFma)
    return a * b + c;
  return a.with(math::FmaOp::create(a.code(), a.value(), b.value(), c.value()));
}

Number abs(Number x) {
  return x.isFloat() ? x.apply<math::AbsFOp>() : select(x < 0, -x, x);
}

Number isNan(Number x) { return x != x; }

Number atMost(Number x, Number limit) { return select(limit < x, limit, x); }
Number atLeast(Number x, Number limit) { return select(limit > x, limit, x); }

/// Makes `result`, which is NaN if one operand is, NaN if `other` is as well.
static Number keepNan(Number result, Number other) {
  if (!result.isFloat() || !other)
    return result;
  return select(isNan(other), other, result);
}

Number minimum(Number a, Number b) { return keepNan(atMost(a, b), b); }
Number maximum(Number a, Number b) { return keepNan(atLeast(a, b), b); }

Number bitsOf(Number x) {
  Code &code = x.code();
  Type bits = code.getIntegerType(x.type().getIntOrFloatBitWidth());
  return {code, x.convert<BitcastOp>(bits).value()};
}

Number floatFromBits(Number bits) {
  Code &code = bits.code();
  Type type =
      bits.type().isInteger(64) ? Type(code.getF64Type()) : code.getF32Type();
  return {code, bits.convert<BitcastOp>(type).value()};
}

Number shuffle(Number a, Number b, function_ref<int64_t(int64_t)> source) {
  Code &code = a.code();
  return a.with(vector::ShuffleOp::create(
      code, a.value(), b.value(),
      llvm::map_to_vector(llvm::seq(code.lanes), source)));
}

Number combineLanes(Number x, function_ref<Number(Number, Number)> combine) {
  if (!x.isVector())
    return x;
  for (int64_t half = x.code().lanes / 2; half > 0; half /= 2)
    x = combine(x, shuffle(x, x, [&](int64_t lane) { return lane ^ half; }));
  return x.with(vector::ExtractOp::create(x.code(), x.value(), 0));
}

Number anyLane(Number mask) {
  if (!mask.isVector())
    return mask;
  return mask.with(vector::ReductionOp::create(
      mask.code(), vector::CombiningKind::OR, mask.value()));
}

Number laneBits(Number mask) {
  Code &code = mask.code();
  auto packed = VectorType::get(1, code.getIntegerType(code.lanes));
  Value bits = vector::ExtractOp::create(
      code, vector::BitCastOp::create(code, packed, mask.value()), 0);
  return {code, ExtUIOp::create(code, code.getI64Type(), bits)};
}

void transposeLanes(MutableArrayRef<Number> rows) {
  // Each round swaps one bit of the row's number with that bit of the lane's.
  int64_t size = std::ssize(rows);
  for (int64_t bit = 1; bit < size; bit *= 2) {
    for (int64_t row = 0; row < size; ++row) {
      if (row & bit)
        continue;
      Number low = splat(rows[row]), high = splat(rows[row + bit]);
      rows[row] = shuffle(low, high, [&](int64_t lane) {
        return lane & bit ? size + lane - bit : lane;
      });
      rows[row + bit] = shuffle(low, high, [&](int64_t lane) {
        return lane & bit ? size + lane : lane + bit;
      });
    }
  }
}

} // namespace oc::codegen
