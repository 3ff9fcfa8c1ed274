// Generated scalars and vectors, with operators that generate their arithmetic.

#pragma once

#include "passes/codegen/Code.h"

#include <variant>

namespace oc::codegen {

/// A float, integer, index or boolean: one for all lanes, or one for each.
/// Where operands mix, a scalar is repeated and a C++ literal takes the other's
/// type.
class Number {
public:
  Number() = default;
  Number(Code &code, Value value, bool isUnsigned = false)
      : owner(&code), generated(value), unsignedness(isUnsigned) {}
  Number(std::floating_point auto value) : plain(double(value)) {}
  Number(std::integral auto value) : plain(int64_t(value)) {}

  /// `literal` as a scalar in which the `nn` element type `type` is computed.
  static Number of(Code &code, Type type, const Number &literal);

  /// False for a literal and for the default value.
  explicit operator bool() const { return bool(generated); }
  Code &code() const { return *owner; }
  Value value() const { return generated; }
  /// The type of one lane.
  Type type() const;
  bool isVector() const { return isa<VectorType>(generated.getType()); }
  bool isFloat() const { return isa<FloatType>(type()); }
  bool isUnsigned() const { return unsignedness; }

  /// Another value with this one's signedness.
  Number with(Value other) const { return {*owner, other, unsignedness}; }
  /// `other` as a scalar of this one's type, if it is a literal.
  Number literal(const Number &other) const;
  /// The type of a value that has this one's lanes, each of `element`.
  Type shaped(Type element) const;

  template <typename Op>
  Number apply() const {
    return with(Op::create(*owner, generated));
  }
  template <typename Op>
  Number convert(Type element) const {
    return with(Op::create(*owner, shaped(element), generated));
  }

private:
  Code *owner = nullptr;
  Value generated;
  bool unsignedness = false;
  std::variant<int64_t, double> plain;
};

/// `x` in every lane. In scalar code, and for a vector, `x` itself.
Number splat(const Number &x);
/// Gives all operands one type and shape.
void unify(std::initializer_list<Number *> operands);

Number operator+(Number a, Number b);
Number operator-(Number a, Number b);
Number operator*(Number a, Number b);
/// Integers round toward zero. No operands trap.
Number operator/(Number a, Number b);
Number operator-(Number a);
Number operator&(Number a, Number b);
Number operator|(Number a, Number b);
Number operator^(Number a, Number b);
Number operator~(Number a);
Number operator<<(Number a, Number b);
Number operator>>(Number a, Number b);

/// Comparisons with NaN are false, but for `!=`.
Number operator==(Number a, Number b);
Number operator!=(Number a, Number b);
Number operator<(Number a, Number b);
Number operator<=(Number a, Number b);
inline Number operator>(Number a, Number b) { return b < a; }
inline Number operator>=(Number a, Number b) { return b <= a; }

Number select(Number condition, Number ifTrue, Number ifFalse);
/// `a * b + c`, with one rounding where the target has the instruction.
Number multiplyAdd(Number a, Number b, Number c);
Number abs(Number x);
Number isNan(Number x);
/// NaN if either operand is.
Number minimum(Number a, Number b);
Number maximum(Number a, Number b);
/// One instruction each. A NaN `x` stays NaN, and a NaN `limit` has no effect.
Number atMost(Number x, Number limit);
Number atLeast(Number x, Number limit);

/// The bits of a float as a signed integer.
Number bitsOf(Number x);
Number floatFromBits(Number bits);

/// Each lane takes the one that `source` gives, counting through `a`, then `b`.
Number shuffle(Number a, Number b, function_ref<int64_t(int64_t)> source);
/// Combines the lanes of `x` into a scalar, pairwise and in a fixed order.
Number combineLanes(Number x, function_ref<Number(Number, Number)> combine);
/// True if any lane is.
Number anyLane(Number mask);
/// An i64 with a bit for each lane of a vector, the first lane's lowest.
Number laneBits(Number mask);
/// Transposes the square matrix whose rows are these vectors.
void transposeLanes(MutableArrayRef<Number> rows);

} // namespace oc::codegen
