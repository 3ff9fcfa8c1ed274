// What can be proved about the values of a symbolic integer.

#include "dialects/symbolic/Dim.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

namespace oc::nn {

namespace {
/// An end of an `Interval`, with room for arithmetic. A magnitude of `infinity`
/// stands for "unbounded", and stays so whatever is added or multiplied.
using End = __int128;
constexpr End infinity = End(1) << 126;

End lowEnd(Interval x) { return x.low == INT64_MIN ? -infinity : x.low; }
End highEnd(Interval x) { return x.high == INT64_MAX ? infinity : x.high; }

End times(End a, End b) {
  if (a == 0 || b == 0)
    return 0;
  if (a == infinity || a == -infinity || b == infinity || b == -infinity)
    return (a < 0) == (b < 0) ? infinity : -infinity;
  return a * b;
}

/// Moving an end inside 64 bits either loosens it or makes it unbounded.
Interval narrow(End low, End high) {
  auto saturate = [](End x) {
    return static_cast<int64_t>(std::clamp<End>(x, INT64_MIN, INT64_MAX));
  };
  return {saturate(low), saturate(high)};
}
} // namespace

static Interval plus(Interval a, Interval b) {
  auto sum = [](End x, End y, End unbounded) {
    return x == unbounded || y == unbounded ? unbounded : x + y;
  };
  return narrow(sum(lowEnd(a), lowEnd(b), -infinity),
                sum(highEnd(a), highEnd(b), infinity));
}

static Interval multiply(Interval a, Interval b) {
  auto [low, high] = std::minmax(
      {times(lowEnd(a), lowEnd(b)), times(lowEnd(a), highEnd(b)),
       times(highEnd(a), lowEnd(b)), times(highEnd(a), highEnd(b))});
  return narrow(low, high);
}

static Interval divide(Interval a, Interval b) {
  if (b.low < 0)
    return {};
  if (b.low != b.high || b.low == 0 || !b.isBounded())
    return {std::min<int64_t>(a.low, 0), std::max<int64_t>(a.high, 0)};
  return {a.low == INT64_MIN ? a.low : llvm::divideFloorSigned(a.low, b.low),
          a.high == INT64_MAX ? a.high
                              : llvm::divideFloorSigned(a.high, b.low)};
}

Interval atomBounds(Atom::Kind kind, ArrayRef<Dim> operands) {
  switch (kind) {
  case Atom::Size:
    return {0, maxAxisSize};
  case Atom::Data:
    return {};
  case Atom::Index: {
    int64_t limit = operands[0].bounds().high;
    return {0, limit == INT64_MAX ? limit : std::max<int64_t>(limit, 1) - 1};
  }
  case Atom::FloorDiv:
    return divide(operands[0].bounds(), operands[1].bounds());
  case Atom::Less:
    return {0, 1};
  case Atom::Min:
  case Atom::Max:
  case Atom::Broadcast:
  case Atom::Group:
    break;
  }
  Interval result = operands[0].bounds();
  for (const Dim &operand : operands.drop_front()) {
    auto [low, high] = operand.bounds();
    result.low = kind == Atom::Max ? std::max(result.low, low)
                                   : std::min(result.low, low);
    result.high = kind == Atom::Min ? std::min(result.high, high)
                                    : std::max(result.high, high);
  }
  return result;
}

Interval Dim::bounds() const {
  Interval sum{offset, offset};
  for (const Term &term : getTerms()) {
    Interval value{term.coefficient, term.coefficient};
    for (const AtomRef &atom : term.factors)
      value = multiply(value, atom->bounds);
    sum = plus(sum, value);
  }
  return sum;
}

/// Proves `value >= 0` by replacing one atom at a time with an expression that
/// can only make the whole smaller. `budget` limits the replacements tried.
static bool proveNonNegative(const Dim &value, int &budget) {
  Interval bounds = value.bounds();
  if (bounds.low >= 0 || bounds.high < 0)
    return bounds.low >= 0;

  for (const Dim::Term &term : value.getTerms()) {
    for (auto [position, atom] : llvm::enumerate(term.factors)) {
      Dim::Term others = term;
      others.factors.erase(others.factors.begin() + position);
      if (llvm::any_of(others.factors, [](const AtomRef &factor) {
            return factor->bounds.low < 0;
          }))
        continue;

      bool subtracted = term.coefficient < 0;
      std::vector<Dim> replacements;
      if (subtracted && atom->kind == Atom::Index)
        replacements = {atom->operands[0] - 1};
      else if (atom->kind == (subtracted ? Atom::Min : Atom::Max))
        replacements = atom->operands;

      for (const Dim &replacement : replacements)
        if (--budget >= 0 &&
            proveNonNegative(value + Dim(others) * (replacement - Dim(atom)),
                             budget))
          return true;
    }
  }
  return false;
}

bool provablyAtMost(const Dim &a, const Dim &b) {
  if (a.isConstant() && b.isConstant())
    return a.getOffset() <= b.getOffset();
  if (highEnd(a.bounds()) <= lowEnd(b.bounds()) || a == b)
    return true;
  int budget = 16;
  return proveNonNegative(b - a, budget);
}

} // namespace oc::nn
