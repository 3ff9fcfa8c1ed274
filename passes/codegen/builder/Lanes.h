// Generated scalars and vectors, with operators that generate their arithmetic.

#pragma once

#include "passes/codegen/builder/FunctionBuilder.h"

#include <variant>

namespace oc::codegen {

/// A float, integer, index or boolean: one for all lanes, or one for each.
/// Where operands mix, a scalar is repeated and a C++ literal takes the other's
/// type.
class Lanes {
public:
  Lanes() = default;
  Lanes(FunctionBuilder &code, Value value, bool isUnsigned = false)
      : owner(&code), generated(value), unsignedness(isUnsigned) {}
  Lanes(std::floating_point auto value) : plain(double(value)) {}
  Lanes(std::integral auto value) : plain(int64_t(value)) {}

  /// `literal` as a scalar in which the `nn` element type `type` is computed.
  static Lanes of(FunctionBuilder &code, Type type, const Lanes &literal);

  /// False for a literal and for the default value.
  explicit operator bool() const { return bool(generated); }
  FunctionBuilder &code() const { return *owner; }
  Value value() const { return generated; }
  /// The type of one lane.
  Type type() const;
  bool isVector() const { return isa<VectorType>(generated.getType()); }
  bool isFloat() const { return isa<FloatType>(type()); }
  bool isUnsigned() const { return unsignedness; }

  /// Another value with this one's signedness.
  Lanes with(Value other) const { return {*owner, other, unsignedness}; }
  /// `other` as a scalar of this one's type, if it is a literal.
  Lanes literal(const Lanes &other) const;
  /// The type of a value that has this one's lanes, each of `element`.
  Type shaped(Type element) const;

  template <typename Op>
  Lanes apply() const {
    return with(Op::create(*owner, generated));
  }
  template <typename Op>
  Lanes convert(Type element) const {
    return with(Op::create(*owner, shaped(element), generated));
  }

private:
  FunctionBuilder *owner = nullptr;
  Value generated;
  bool unsignedness = false;
  std::variant<int64_t, double> plain;
};

/// `x` in every lane. In scalar code, and for a vector, `x` itself.
Lanes splat(const Lanes &x);
/// The scalar `x` in a vector of any length.
Lanes repeat(const Lanes &x, int64_t count);
/// Gives all operands one type and shape.
void unify(std::initializer_list<Lanes *> operands);

Lanes operator+(Lanes a, Lanes b);
Lanes operator-(Lanes a, Lanes b);
Lanes operator*(Lanes a, Lanes b);
/// Integers round toward zero. No operands trap.
Lanes operator/(Lanes a, Lanes b);
Lanes operator-(Lanes a);
Lanes operator&(Lanes a, Lanes b);
Lanes operator|(Lanes a, Lanes b);
Lanes operator^(Lanes a, Lanes b);
Lanes operator~(Lanes a);
Lanes operator<<(Lanes a, Lanes b);
Lanes operator>>(Lanes a, Lanes b);

/// Comparisons with NaN are false, but for `!=`.
Lanes operator==(Lanes a, Lanes b);
Lanes operator!=(Lanes a, Lanes b);
Lanes operator<(Lanes a, Lanes b);
Lanes operator<=(Lanes a, Lanes b);
inline Lanes operator>(Lanes a, Lanes b) { return b < a; }
inline Lanes operator>=(Lanes a, Lanes b) { return b <= a; }

Lanes select(Lanes condition, Lanes ifTrue, Lanes ifFalse);
/// `a * b + c`, with one rounding where the target has the instruction.
Lanes multiplyAdd(Lanes a, Lanes b, Lanes c);
Lanes abs(Lanes x);
Lanes isNan(Lanes x);
/// NaN if either operand is.
Lanes minimum(Lanes a, Lanes b);
Lanes maximum(Lanes a, Lanes b);
/// One instruction each. A NaN `x` stays NaN, and a NaN `limit` has no effect.
Lanes atMost(Lanes x, Lanes limit);
Lanes atLeast(Lanes x, Lanes limit);

/// The bits of a float as a signed integer.
Lanes bitsOf(Lanes x);
Lanes floatFromBits(Lanes bits);
/// For a `magnitude` whose own sign is clear.
Lanes copySign(Lanes magnitude, Lanes sign);

/// Each lane takes the one that `source` gives, counting through `a`, then `b`.
Lanes shuffle(Lanes a, Lanes b, function_ref<int64_t(int64_t)> source);
/// Combines the lanes of `x` into a scalar, pairwise and in a fixed order.
Lanes combineLanes(Lanes x, function_ref<Lanes(Lanes, Lanes)> combine);
/// The vector whose lane `i` is the sum of the lanes of `vectors[i]`. There is
/// one for each lane, and they are used up.
Lanes sumEach(MutableArrayRef<Lanes> vectors);
/// True if any lane is.
Lanes anyLane(Lanes mask);
/// An i64 with a bit for each lane, the first lane's lowest.
Lanes laneBits(Lanes mask);
/// Runs `body`, which updates `carried`, with the index of each bit that is
/// set, from the lowest.
void forEachSetBit(Lanes bits, MutableArrayRef<Lanes> carried,
                   function_ref<void(Lanes)> body);
/// Calls an intrinsic of LLVM whose result has the type of `like`.
Lanes callIntrinsic(Lanes like, StringRef name, ValueRange operands);
/// Transposes the square matrix whose rows are these vectors.
void transposeLanes(MutableArrayRef<Lanes> rows);

} // namespace oc::codegen
