// What can be proved about the values of a symbolic integer.

#include "dialects/nn/Dim.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

namespace oc::nn {

static int64_t saturate(__int128 value) {
  return static_cast<int64_t>(
      std::clamp<__int128>(value, INT64_MIN, INT64_MAX));
}

static Interval add(Interval a, Interval b) {
  Interval sum;
  if (a.low != INT64_MIN && b.low != INT64_MIN)
    sum.low = saturate(__int128(a.low) + b.low);
  if (a.high != INT64_MAX && b.high != INT64_MAX)
    sum.high = saturate(__int128(a.high) + b.high);
  return sum;
}

static Interval multiply(Interval a, Interval b) {
  // Widened so that an unbounded end stays unbounded when its sign flips.
  auto widen = [](int64_t x) { return __int128(x) + (x == INT64_MAX); };
  auto [low, high] = std::minmax(
      {widen(a.low) * widen(b.low), widen(a.low) * widen(b.high),
       widen(a.high) * widen(b.low), widen(a.high) * widen(b.high)});
  return {saturate(low), saturate(high)};
}

static Interval divide(Interval a, Interval b) {
  if (b.low < 0)
    return {};
  if (b.low != b.high || b.low == 0)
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
  for (const Term &term : terms) {
    Interval value{term.coefficient, term.coefficient};
    for (const AtomRef &atom : term.factors)
      value = multiply(value, atom->bounds);
    sum = add(sum, value);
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

/// True if no constant in `dim` is large enough to wrap in a subtraction.
static bool hasModerateConstants(const Dim &dim) {
  auto moderate = [](int64_t x) { return llvm::isInt<56>(x); };
  return moderate(dim.getOffset()) &&
         llvm::all_of(dim.getTerms(), [&](const Dim::Term &term) {
           return moderate(term.coefficient) &&
                  llvm::all_of(term.factors, [](const AtomRef &atom) {
                    return llvm::all_of(atom->operands, hasModerateConstants);
                  });
         });
}

bool provablyAtMost(const Dim &a, const Dim &b) {
  if (a.bounds().high <= b.bounds().low || a == b)
    return true;
  int budget = 16;
  return hasModerateConstants(a) && hasModerateConstants(b) &&
         proveNonNegative(b - a, budget);
}

} // namespace oc::nn
