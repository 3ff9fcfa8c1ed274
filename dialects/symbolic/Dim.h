// Symbolic integers: the sizes in tensor types and the indices in kernels.
//
// They are exact. Nothing here wraps, and every simplification and bound holds
// for integers of any size. Whether a value fits 64 bits is a question for the
// code that computes it.

#pragma once

#include "dialects/Namespaces.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/SmallVector.h"

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace oc::nn {

struct Atom;
using AtomRef = std::shared_ptr<const Atom>;

/// The largest size that an axis of an input may have. The runtime enforces
/// it, and it lets `min(n, INT64_MAX)` simplify to `n`.
constexpr int64_t maxAxisSize = int64_t(1) << 48;

/// Inclusive bounds, except that each default value stands for "unbounded".
struct Interval {
  int64_t low = INT64_MIN;
  int64_t high = INT64_MAX;

  bool isBounded() const { return low != INT64_MIN && high != INT64_MAX; }
};

/// A polynomial with integer coefficients over atoms, which are symbols and
/// the operations that are not polynomial. It is kept in a canonical form:
/// `a == b` proves two values equal, and `a != b` proves nothing.
///
/// If a coefficient of a sum or product would not fit 64 bits, the operands are
/// not multiplied out, but become atoms of the kind `Group`.
class Dim {
public:
  /// A coefficient times a sorted, non-empty product of atoms.
  struct Term {
    int64_t coefficient;
    SmallVector<AtomRef, 2> factors;
  };

  Dim(int64_t value = 0) : offset(value) {}
  explicit Dim(Term term);
  explicit Dim(AtomRef atom);

  /// The size of an input's axis, which is never negative.
  static Dim size(StringRef name);
  /// An integer that is read from a tensor at run time.
  static Dim data(StringRef name);
  /// A position in `[0, limit)`, such as a loop's counter.
  static Dim index(StringRef name, const Dim &limit);
  /// `value` as one atom.
  static Dim group(const Dim &value);

  bool isConstant() const { return !terms; }
  std::optional<int64_t> asConstant() const {
    return isConstant() ? std::optional(offset) : std::nullopt;
  }
  /// The atom that this is, with coefficient 1 and nothing added, or null.
  const Atom *asAtom() const;

  ArrayRef<Term> getTerms() const { return terms ? *terms : ArrayRef<Term>(); }
  int64_t getOffset() const { return offset; }

  Interval bounds() const;
  /// Calls `visit` on each symbol, possibly more than once.
  void forEachSymbol(function_ref<void(const AtomRef &)> visit) const;
  bool dependsOnData() const;
  /// True if one of its terms has a `Group` as a factor.
  bool hasGroup() const;
  /// The atoms that it has when it is written out, which bounds the work on it.
  int64_t countAtoms() const;
  /// Replaces each symbol by what `replacement` gives for it.
  Dim substitute(function_ref<Dim(const AtomRef &)> replacement) const;
  /// The value if every symbol were `guess`, saturated to 64 bits.
  int64_t estimate(int64_t guess) const;

  /// For people to read. A long formula is given by a hash and its symbols, as
  /// in "formula_1f0c9a3b7e(height, width)".
  std::string str() const;

  friend Dim operator+(const Dim &a, const Dim &b) { return add(a, b, 1); }
  friend Dim operator-(const Dim &a, const Dim &b) { return add(a, b, -1); }
  friend Dim operator-(const Dim &a) { return add(0, a, -1); }
  friend Dim operator*(const Dim &a, const Dim &b);
  Dim &operator+=(const Dim &other) { return *this = *this + other; }
  Dim &operator*=(const Dim &other) { return *this = *this * other; }

  friend bool operator==(const Dim &a, const Dim &b) {
    return compare(a, b) == 0;
  }
  /// An arbitrary but stable order of expressions, not of their values.
  static std::strong_ordering compare(const Dim &a, const Dim &b);
  friend llvm::hash_code hash_value(const Dim &dim);

private:
  using Terms = SmallVector<Term, 1>;
  Dim(Terms sorted, int64_t offset);

  /// `a + factor * b`
  static Dim add(const Dim &a, const Dim &b, int64_t factor);

  /// Null if there are none. Copies share them.
  std::shared_ptr<const Terms> terms;
  int64_t offset = 0;
};

struct Atom {
  enum Kind : uint8_t {
    Size,
    Data,
    Index,
    FloorDiv,
    Min,
    Max,
    Less,
    Broadcast,
    Group
  };

  static AtomRef get(Kind kind, StringRef name, std::vector<Dim> operands);
  static std::strong_ordering compare(const AtomRef &a, const AtomRef &b);

  bool isSymbol() const { return kind <= Index; }

  Kind kind;
  std::string name;
  /// An operation's operands, or an index's limit.
  std::vector<Dim> operands;
  Interval bounds;
  /// Itself and those in an operation's operands.
  int64_t atomCount;
};

/// Orders containers whose keys are expressions.
struct DimOrder {
  bool operator()(const Dim &a, const Dim &b) const {
    return Dim::compare(a, b) < 0;
  }
  bool operator()(ArrayRef<Dim> a, ArrayRef<Dim> b) const {
    return std::ranges::lexicographical_compare(a, b, *this);
  }
};

using Shape = SmallVector<Dim, 4>;

inline llvm::hash_code hash_value(const Shape &shape) {
  return llvm::hash_combine_range(shape);
}

/// Rounds toward negative infinity. Dividing by zero gives an unspecified
/// value and does not trap.
Dim floorDiv(const Dim &a, const Dim &b);
/// Rounds toward positive infinity. `b` is positive.
Dim ceilDiv(const Dim &a, const Dim &b);
Dim mod(const Dim &a, const Dim &b);
Dim min(const Dim &a, const Dim &b);
Dim max(const Dim &a, const Dim &b);
Dim clamp(const Dim &value, const Dim &low, const Dim &high);
/// `a` unless it is 1, else `b`. The two must be equal where neither is 1.
Dim broadcastSize(const Dim &a, const Dim &b);
Dim product(ArrayRef<Dim> factors);

/// Conditions are expressions whose value is 0 or 1.
Dim isLess(const Dim &a, const Dim &b);
Dim isEqual(const Dim &a, const Dim &b);
Dim choose(const Dim &condition, const Dim &ifTrue, const Dim &ifFalse);

/// True if `a <= b` can be proved for all values of the symbols.
bool provablyAtMost(const Dim &a, const Dim &b);
/// The bounds of an operation or symbol, from those of its operands.
Interval atomBounds(Atom::Kind kind, ArrayRef<Dim> operands);

/// Prints in full, in the syntax of `#nn.dims`.
raw_ostream &operator<<(raw_ostream &os, const Dim &dim);
/// "[batch, 3]", with each size as `Dim::str` gives it.
std::string toString(ArrayRef<Dim> shape);

} // namespace oc::nn
