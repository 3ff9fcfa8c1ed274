#include "passes/codegen/builder/Lanes.h"

#include "dialects/nn/Tensor.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

namespace oc::codegen {

using namespace arith;

Lanes Lanes::of(FunctionBuilder &code, Type type, const Lanes &literal) {
  auto as = [&]<typename T>(T) {
    return std::visit([](auto x) { return static_cast<T>(x); }, literal.plain);
  };
  if (nn::isSmallType(type))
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

Type Lanes::type() const { return getElementTypeOrSelf(generated); }

Lanes Lanes::literal(const Lanes &other) const {
  return other ? other : with(of(*owner, type(), other).value());
}

Type Lanes::shaped(Type element) const {
  return isVector() ? owner->vectorOf(element) : element;
}

/// It need not be the function's number of lanes.
static int64_t lengthOf(const Lanes &vector) {
  return cast<VectorType>(vector.value().getType()).getNumElements();
}

Lanes splat(const Lanes &x) {
  return x.isVector() || x.code().lanes == 1 ? x : repeat(x, x.code().lanes);
}

Lanes repeat(const Lanes &x, int64_t count) {
  FunctionBuilder &code = x.code();
  auto type = VectorType::get(count, x.type());
  if (Attribute value; matchPattern(x.value(), m_Constant(&value)))
    return x.with(code.constant(DenseElementsAttr::get(type, value)));
  return x.with(vector::BroadcastOp::create(code, type, x.value()));
}

void unify(std::initializer_list<Lanes *> operands) {
  Lanes model = **llvm::find_if(operands, [](Lanes *x) { return bool(*x); });
  for (Lanes *x : operands)
    *x = model.literal(*x);
  if (llvm::any_of(operands, [](Lanes *x) { return x->isVector(); }))
    for (Lanes *x : operands)
      *x = splat(*x);
}

template <typename FloatOp, typename SignedOp = FloatOp,
          typename UnsignedOp = SignedOp>
static Lanes binary(Lanes a, Lanes b) {
  unify({&a, &b});
  if (a.isFloat())
    return a.with(FloatOp::create(a.code(), a.value(), b.value()));
  if (a.isUnsigned())
    return a.with(UnsignedOp::create(a.code(), a.value(), b.value()));
  return a.with(SignedOp::create(a.code(), a.value(), b.value()));
}

Lanes operator+(Lanes a, Lanes b) { return binary<AddFOp, AddIOp>(a, b); }
Lanes operator-(Lanes a, Lanes b) { return binary<SubFOp, SubIOp>(a, b); }
Lanes operator*(Lanes a, Lanes b) { return binary<MulFOp, MulIOp>(a, b); }
Lanes operator&(Lanes a, Lanes b) { return binary<AndIOp>(a, b); }
Lanes operator|(Lanes a, Lanes b) { return binary<OrIOp>(a, b); }
Lanes operator^(Lanes a, Lanes b) { return binary<XOrIOp>(a, b); }
Lanes operator~(Lanes a) { return a ^ -1; }
Lanes operator<<(Lanes a, Lanes b) { return binary<ShLIOp>(a, b); }
Lanes operator>>(Lanes a, Lanes b) {
  return binary<ShRSIOp, ShRSIOp, ShRUIOp>(a, b);
}
Lanes operator-(Lanes a) { return a.isFloat() ? a.apply<NegFOp>() : 0 - a; }

Lanes operator/(Lanes a, Lanes b) {
  unify({&a, &b});
  auto divide = binary<DivFOp, DivSIOp, DivUIOp>;
  if (APInt divisor;
      a.isFloat() || (matchPattern(b.value(), m_ConstantInt(&divisor)) &&
                      divisor.isStrictlyPositive()))
    return divide(a, b);
  b = select(b == 0, 1, b);
  if (a.isUnsigned())
    return divide(a, b);
  Lanes negates = b == -1;
  return select(negates, -a, divide(a, select(negates, 1, b)));
}

static Lanes compare(Lanes a, Lanes b, CmpFPredicate ofFloats,
                     CmpIPredicate ofSigned, CmpIPredicate ofUnsigned) {
  unify({&a, &b});
  FunctionBuilder &code = a.code();
  if (a.isFloat())
    return {code, CmpFOp::create(code, ofFloats, a.value(), b.value()), true};
  return {code,
          CmpIOp::create(code, a.isUnsigned() ? ofUnsigned : ofSigned,
                         a.value(), b.value()),
          true};
}

Lanes operator==(Lanes a, Lanes b) {
  return compare(a, b, CmpFPredicate::OEQ, CmpIPredicate::eq,
                 CmpIPredicate::eq);
}
Lanes operator!=(Lanes a, Lanes b) {
  return compare(a, b, CmpFPredicate::UNE, CmpIPredicate::ne,
                 CmpIPredicate::ne);
}
Lanes operator<(Lanes a, Lanes b) {
  return compare(a, b, CmpFPredicate::OLT, CmpIPredicate::slt,
                 CmpIPredicate::ult);
}
Lanes operator<=(Lanes a, Lanes b) {
  return compare(a, b, CmpFPredicate::OLE, CmpIPredicate::sle,
                 CmpIPredicate::ule);
}

Lanes select(Lanes condition, Lanes ifTrue, Lanes ifFalse) {
  unify({&ifTrue, &ifFalse});
  if (condition.isVector())
    ifTrue = splat(ifTrue), ifFalse = splat(ifFalse);
  return ifTrue.with(SelectOp::create(ifTrue.code(), condition.value(),
                                      ifTrue.value(), ifFalse.value()));
}

Lanes multiplyAdd(Lanes a, Lanes b, Lanes c) {
  unify({&a, &b, &c});
  const Cpu &target = a.code().target;
  if (a.isFloat() && !target.looseFma.empty() && a.isVector() &&
      lengthOf(a) * a.type().getIntOrFloatBitWidth() == 8 * target.vectorBytes)
    return callIntrinsic(a, target.looseFma, {a.value(), b.value(), c.value()});
  if (!a.isFloat() || !target.hasFma)
    return a * b + c;
  return a.with(math::FmaOp::create(a.code(), a.value(), b.value(), c.value()));
}

Lanes abs(Lanes x) {
  return x.isFloat() ? x.apply<math::AbsFOp>() : select(x < 0, -x, x);
}

Lanes isNan(Lanes x) { return x != x; }

Lanes atMost(Lanes x, Lanes limit) { return select(limit < x, limit, x); }
Lanes atLeast(Lanes x, Lanes limit) { return select(limit > x, limit, x); }

/// Makes `result`, which is NaN if one operand is, NaN if `other` is as well.
static Lanes keepNan(Lanes result, Lanes other) {
  if (!result.isFloat() || !other)
    return result;
  // With `other` here, LLVM would join both selections into a slower one.
  Lanes nan = result.literal(std::numeric_limits<double>::quiet_NaN());
  return select(isNan(other),
                result.isVector() ? repeat(nan, lengthOf(result)) : nan,
                result);
}

Lanes minimum(Lanes a, Lanes b) { return keepNan(atMost(a, b), b); }
Lanes maximum(Lanes a, Lanes b) { return keepNan(atLeast(a, b), b); }

Lanes bitsOf(Lanes x) {
  FunctionBuilder &code = x.code();
  Type bits = code.getIntegerType(x.type().getIntOrFloatBitWidth());
  return {code, x.convert<BitcastOp>(bits).value()};
}

Lanes floatFromBits(Lanes bits) {
  FunctionBuilder &code = bits.code();
  Type type =
      bits.type().isInteger(64) ? Type(code.getF64Type()) : code.getF32Type();
  return {code, bits.convert<BitcastOp>(type).value()};
}

Lanes copySign(Lanes magnitude, Lanes sign) {
  int64_t signBit = llvm::minIntN(sign.type().getIntOrFloatBitWidth());
  return floatFromBits(bitsOf(magnitude) | (bitsOf(sign) & signBit));
}

Lanes shuffle(Lanes a, Lanes b, function_ref<int64_t(int64_t)> source) {
  FunctionBuilder &code = a.code();
  return a.with(vector::ShuffleOp::create(
      code, a.value(), b.value(),
      llvm::map_to_vector(llvm::seq(code.lanes), source)));
}

Lanes combineLanes(Lanes x, function_ref<Lanes(Lanes, Lanes)> combine) {
  if (!x.isVector())
    return x;
  for (int64_t half = x.code().lanes / 2; half > 0; half /= 2)
    x = combine(x, shuffle(x, x, [&](int64_t lane) { return lane ^ half; }));
  return x.with(vector::ExtractOp::create(x.code(), x.value(), 0));
}

Lanes sumEach(MutableArrayRef<Lanes> vectors) {
  int64_t lanes = std::ssize(vectors);
  for (int64_t half = lanes / 2; half > 0; half /= 2)
    for (int64_t i : llvm::seq(half)) {
      auto picked = [&](int64_t flip) {
        return shuffle(vectors[i], vectors[i + half], [&](int64_t lane) {
          return (lane ^ flip) + (lane & half ? lanes : 0);
        });
      };
      vectors[i] = picked(0) + picked(half);
    }
  return vectors.front();
}

Lanes anyLane(Lanes mask) {
  if (!mask.isVector())
    return mask;
  return mask.with(vector::ReductionOp::create(
      mask.code(), vector::CombiningKind::OR, mask.value()));
}

Lanes laneBits(Lanes mask) {
  FunctionBuilder &code = mask.code();
  Value bits = mask.value();
  if (mask.isVector()) {
    auto packed = VectorType::get(1, code.getIntegerType(lengthOf(mask)));
    bits = vector::ExtractOp::create(
        code, vector::BitCastOp::create(code, packed, bits), 0);
  }
  return {code, ExtUIOp::create(code, code.getI64Type(), bits)};
}

void forEachSetBit(Lanes bits, MutableArrayRef<Lanes> carried,
                   function_ref<void(Lanes)> body) {
  FunctionBuilder &code = bits.code();
  SmallVector<Lanes> state(carried);
  Lanes &rest = state.emplace_back(bits);
  code.loopWhile(
      state, [&] { return rest != 0; },
      [&] {
        llvm::copy(llvm::drop_end(state), carried.begin());
        body(rest.apply<math::CountTrailingZerosOp>().convert<IndexCastOp>(
            code.getIndexType()));
        llvm::copy(carried, state.begin());
        rest = rest & (rest - 1);
      });
  llvm::copy(llvm::drop_end(state), carried.begin());
}

Lanes callIntrinsic(Lanes like, StringRef name, ValueRange operands) {
  FunctionBuilder &code = like.code();
  return like.with(LLVM::CallIntrinsicOp::create(code, like.value().getType(),
                                                 code.getStringAttr(name),
                                                 operands)
                       .getResults());
}

void transposeLanes(MutableArrayRef<Lanes> rows) {
  // Each round swaps one bit of the row's number with that bit of the lane's.
  int64_t size = std::ssize(rows);
  for (int64_t bit = 1; bit < size; bit *= 2) {
    for (int64_t row = 0; row < size; ++row) {
      if (row & bit)
        continue;
      Lanes low = splat(rows[row]), high = splat(rows[row + bit]);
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
