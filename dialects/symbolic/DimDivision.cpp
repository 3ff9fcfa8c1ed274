// Floor division of symbolic integers. Its simplifications resolve a Reshape's
// -1, and show that a vector's lanes stay adjacent through a change of layout.

#include "dialects/symbolic/Dim.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

#include <numeric>

namespace oc::nn {
namespace {
/// dividend == quotient * divisor + remainder
struct Division {
  Dim quotient, remainder;
};
} // namespace

/// Moves the multiples of a positive `divisor` into the quotient.
static Division splitMultiples(const Dim &dividend, int64_t divisor) {
  Division result{llvm::divideFloorSigned(dividend.getOffset(), divisor),
                  llvm::mod(dividend.getOffset(), divisor)};
  for (const Dim::Term &term : dividend.getTerms()) {
    if (term.coefficient % divisor == 0)
      result.quotient += Dim({term.coefficient / divisor, term.factors});
    else
      result.remainder += Dim(term);
  }
  return result;
}

static std::optional<Dim> divideTerm(Dim::Term term, const Dim::Term &divisor) {
  if (term.coefficient == INT64_MIN || term.coefficient % divisor.coefficient)
    return std::nullopt;
  term.coefficient /= divisor.coefficient;
  for (const AtomRef &factor : divisor.factors) {
    auto *match = llvm::find_if(term.factors, [&](const AtomRef &atom) {
      return Atom::compare(atom, factor) == 0;
    });
    if (match == term.factors.end())
      return std::nullopt;
    term.factors.erase(match);
  }
  return Dim(std::move(term));
}

/// Polynomial long division by a `divisor` that is not constant.
static Division divideLong(Dim dividend, const Dim &divisor) {
  Division result;
  // A group would keep the leading terms from cancelling.
  while (!dividend.isConstant() && !dividend.hasGroup()) {
    Dim::Term leading = dividend.getTerms().front();
    if (auto part = divideTerm(leading, divisor.getTerms().front())) {
      result.quotient += *part;
      dividend = dividend - *part * divisor;
    } else {
      result.remainder += Dim(leading);
      dividend = dividend - Dim(leading);
    }
  }
  result.remainder += dividend;
  return result;
}

/// Divides a value that has no multiple of the positive `divisor` left.
static Dim divideRemainder(const Dim &value, int64_t divisor) {
  AtomRef division = Atom::get(Atom::FloorDiv, "", {value, divisor});
  if (division->bounds.low == division->bounds.high &&
      division->bounds.isBounded())
    return division->bounds.low;

  // (g * x + r) / (g * d) is x / d, if r is in [0, g).
  for (const Dim::Term &term : value.getTerms()) {
    int64_t common = std::gcd(term.coefficient % divisor, divisor);
    if (common == 1)
      continue;
    auto [multiples, rest] = splitMultiples(value, common);
    if (Interval bounds = rest.bounds();
        bounds.low >= 0 && bounds.high < common)
      return floorDiv(multiples, divisor / common);
  }

  // (x / m + c) / d is (x + c * m) / (m * d).
  Dim unshifted = value - value.getOffset();
  if (const Atom *inner = unshifted.asAtom();
      inner && inner->kind == Atom::FloorDiv) {
    std::optional<int64_t> m = inner->operands[1].asConstant();
    if (m && llvm::isUInt<24>(*m) && llvm::isUInt<24>(divisor))
      return floorDiv(inner->operands[0] + value.getOffset() * *m,
                      *m * divisor);
  }
  return Dim(division);
}

Dim floorDiv(const Dim &a, const Dim &b) {
  if (std::optional<int64_t> divisor = b.asConstant()) {
    if (*divisor == 0)
      return 0;
    if (a.isConstant() && *divisor != -1)
      return llvm::divideFloorSigned(a.getOffset(), *divisor);
    if (*divisor == INT64_MIN)
      return floorDiv(floorDiv(a, -2), int64_t(1) << 62);
    if (*divisor < 0)
      return floorDiv(-a, -*divisor);
    auto [quotient, remainder] = splitMultiples(a, *divisor);
    return quotient + divideRemainder(remainder, *divisor);
  }
  auto [quotient, remainder] = divideLong(a, b);
  if (remainder == 0 ||
      (provablyAtMost(0, remainder) && provablyAtMost(remainder + 1, b)))
    return quotient;
  // Taking the quotient out must not hide that the result has a sign.
  if (!provablyAtMost(0, remainder))
    return Dim(Atom::get(Atom::FloorDiv, "", {a, b}));
  return quotient + Dim(Atom::get(Atom::FloorDiv, "", {remainder, b}));
}

Dim ceilDiv(const Dim &a, const Dim &b) { return floorDiv(a + b - 1, b); }

Dim mod(const Dim &a, const Dim &b) { return a - floorDiv(a, b) * b; }

} // namespace oc::nn
