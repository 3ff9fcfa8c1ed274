// The canonical form of symbolic integers, and the operations that select one
// of their operands.

#include "dialects/symbolic/Dim.h"

#include "llvm/ADT/STLExtras.h"

namespace oc::nn {

/// Adds `a * b` to `sum`, and returns false if that does not fit.
static bool accumulate(int64_t &sum, int64_t a, int64_t b) {
  __int128 exact = __int128(a) * b + sum;
  sum = static_cast<int64_t>(exact);
  return sum == exact;
}

AtomRef Atom::get(Kind kind, StringRef name, std::vector<Dim> operands) {
  Interval bounds = atomBounds(kind, operands);
  int64_t count = 1;
  for (const Dim &operand : operands)
    count += operand.countAtoms();
  return std::make_shared<Atom>(kind, name.str(), std::move(operands), bounds,
                                count);
}

int64_t Dim::countAtoms() const {
  int64_t count = 0;
  for (const Term &term : getTerms())
    for (const AtomRef &atom : term.factors)
      count = std::min(count + atom->atomCount, maxAxisSize);
  return count;
}

std::strong_ordering Atom::compare(const AtomRef &a, const AtomRef &b) {
  if (a == b)
    return std::strong_ordering::equal;
  if (auto order = std::tie(a->kind, a->name) <=> std::tie(b->kind, b->name);
      order != 0)
    return order;
  return std::lexicographical_compare_three_way(
      a->operands.begin(), a->operands.end(), b->operands.begin(),
      b->operands.end(), Dim::compare);
}

/// Higher degrees come first. Multiplication preserves this order, which
/// polynomial division relies on.
static std::strong_ordering compareProducts(const Dim::Term &a,
                                            const Dim::Term &b) {
  if (a.factors.size() != b.factors.size())
    return b.factors.size() <=> a.factors.size();
  return std::lexicographical_compare_three_way(
      a.factors.begin(), a.factors.end(), b.factors.begin(), b.factors.end(),
      Atom::compare);
}

Dim::Dim(Term term) {
  if (term.factors.empty())
    offset = term.coefficient;
  else if (term.coefficient != 0)
    terms = std::make_shared<Terms>(1, term);
}

Dim::Dim(Terms sorted, int64_t offset)
    : terms(sorted.empty() ? nullptr
                           : std::make_shared<Terms>(std::move(sorted))),
      offset(offset) {}

Dim::Dim(AtomRef atom) : Dim(Term{1, {std::move(atom)}}) {}

Dim Dim::size(StringRef name) { return Dim(Atom::get(Atom::Size, name, {})); }

Dim Dim::data(StringRef name) { return Dim(Atom::get(Atom::Data, name, {})); }

Dim Dim::index(StringRef name, const Dim &limit) {
  return Dim(Atom::get(Atom::Index, name, {limit}));
}

Dim Dim::group(const Dim &value) {
  return Dim(Atom::get(Atom::Group, "", {value}));
}

const Atom *Dim::asAtom() const {
  ArrayRef<Term> all = getTerms();
  if (offset != 0 || all.size() != 1 || all[0].coefficient != 1 ||
      all[0].factors.size() != 1)
    return nullptr;
  return all[0].factors[0].get();
}

void Dim::forEachSymbol(function_ref<void(const AtomRef &)> visit) const {
  for (const Term &term : getTerms()) {
    for (const AtomRef &atom : term.factors) {
      if (atom->isSymbol()) {
        visit(atom);
        continue;
      }
      for (const Dim &operand : atom->operands)
        operand.forEachSymbol(visit);
    }
  }
}

bool Dim::dependsOnData() const {
  bool found = false;
  forEachSymbol(
      [&](const AtomRef &symbol) { found |= symbol->kind == Atom::Data; });
  return found;
}

bool Dim::hasGroup() const {
  return llvm::any_of(getTerms(), [](const Term &term) {
    return llvm::any_of(term.factors, [](const AtomRef &atom) {
      return atom->kind == Atom::Group;
    });
  });
}

static Dim applyOperation(Atom::Kind kind, const Dim &a, const Dim &b) {
  switch (kind) {
  case Atom::FloorDiv:
    return floorDiv(a, b);
  case Atom::Min:
    return min(a, b);
  case Atom::Max:
    return max(a, b);
  case Atom::Less:
    return isLess(a, b);
  default:
    return broadcastSize(a, b);
  }
}

Dim Dim::substitute(function_ref<Dim(const AtomRef &)> replacement) const {
  Dim sum = offset;
  for (const Term &term : getTerms()) {
    Dim result = term.coefficient;
    for (const AtomRef &atom : term.factors) {
      Dim factor = atom->isSymbol() ? replacement(atom)
                                    : atom->operands[0].substitute(replacement);
      for (size_t i = 1; i < atom->operands.size(); ++i)
        factor = applyOperation(atom->kind, factor,
                                atom->operands[i].substitute(replacement));
      result *= factor;
    }
    sum += result;
  }
  return sum;
}

int64_t Dim::estimate(int64_t guess) const {
  Interval value = substitute([&](const AtomRef &) { return guess; }).bounds();
  return value.high < 0 ? value.high : std::max<int64_t>(value.low, 0);
}

std::strong_ordering Dim::compare(const Dim &a, const Dim &b) {
  if (a.terms == b.terms)
    return a.offset <=> b.offset;
  ArrayRef<Term> left = a.getTerms(), right = b.getTerms();
  auto order = std::lexicographical_compare_three_way(
      left.begin(), left.end(), right.begin(), right.end(),
      [](const Term &x, const Term &y) {
        auto order = compareProducts(x, y);
        return order != 0 ? order : x.coefficient <=> y.coefficient;
      });
  return order != 0 ? order : a.offset <=> b.offset;
}

llvm::hash_code hash_value(const Dim &dim) {
  llvm::hash_code hash = llvm::hash_value(dim.offset);
  for (const Dim::Term &term : dim.getTerms())
    for (const AtomRef &atom : term.factors)
      hash = llvm::hash_combine(hash, term.coefficient, atom->kind, atom->name,
                                atom->bounds.high);
  return hash;
}

Dim Dim::add(const Dim &a, const Dim &b, int64_t factor) {
  bool hasTermsOfB = a.isConstant() && factor == 1;
  Dim sum = hasTermsOfB ? b : a;
  sum.offset = a.offset;
  bool fits = accumulate(sum.offset, b.offset, factor);
  if (!b.isConstant() && !hasTermsOfB) {
    Terms merged;
    ArrayRef<Term> rest = a.getTerms();
    for (const Term &y : b.getTerms()) {
      auto order = std::strong_ordering::less;
      while (!rest.empty() && (order = compareProducts(rest.front(), y)) < 0)
        merged.push_back(rest.consume_front());
      int64_t coefficient = order == 0 ? rest.consume_front().coefficient : 0;
      fits &= accumulate(coefficient, y.coefficient, factor);
      if (coefficient != 0)
        merged.push_back({coefficient, y.factors});
    }
    llvm::append_range(merged, rest);
    sum = Dim(std::move(merged), sum.offset);
  }
  if (fits)
    return sum;
  // The two atoms differ, so no coefficients are added.
  Dim right = group(b), left = a == 0 ? a : group(a == b ? right : a);
  return add(left, right, factor);
}

Dim operator*(const Dim &a, const Dim &b) {
  if (a.getTerms().size() > b.getTerms().size())
    return b * a;
  Dim result = Dim::add(0, b, a.offset);
  for (const Dim::Term &x : a.getTerms()) {
    // One term's products come in order, so each row needs only one merge.
    Dim::Terms products;
    for (const Dim::Term &y : b.getTerms())
      std::ranges::merge(
          x.factors, y.factors,
          std::back_inserter(products.emplace_back(y.coefficient).factors),
          [](const AtomRef &p, const AtomRef &q) {
            return Atom::compare(p, q) < 0;
          });
    Dim row = Dim(std::move(products), 0) + Dim(Dim::Term{b.offset, x.factors});
    result = Dim::add(result, row, x.coefficient);
  }
  return result;
}

Dim product(ArrayRef<Dim> factors) {
  Dim result = 1;
  for (const Dim &factor : factors)
    result *= factor;
  return result;
}

/// False if `value + shift` might not fit 64 bits although `value` does. Data
/// can hold the extremes, as the ends of slices do.
static bool canShift(const Dim &value, int64_t shift) {
  Interval bounds = (value + shift).bounds();
  return shift == 0 || !(value.isConstant() || value.dependsOnData()) ||
         (shift < 0 ? bounds.low != INT64_MIN : bounds.high != INT64_MAX);
}

/// Builds an associative, commutative operation that selects an operand. An
/// operand `x` is dropped if `supersedes(y, x)` holds for another one, `y`.
static Dim selection(Atom::Kind kind, const Dim &a, const Dim &b,
                     function_ref<bool(const Dim &, const Dim &)> supersedes) {
  std::vector<Dim> candidates;
  for (const Dim &operand : {a, b}) {
    // An added constant distributes over min and max.
    int64_t shift = kind == Atom::Broadcast ? 0 : operand.getOffset();
    Dim unshifted = operand - shift;
    const Atom *atom = unshifted.asAtom();
    if (!atom || atom->kind != kind ||
        !llvm::all_of(atom->operands, [&](const Dim &inner) {
          return canShift(inner, shift);
        })) {
      candidates.push_back(operand);
      continue;
    }
    for (const Dim &inner : atom->operands)
      candidates.push_back(inner + shift);
  }
  llvm::sort(candidates, DimOrder());

  std::vector<Dim> kept;
  for (const Dim &x : candidates) {
    if (llvm::any_of(kept, [&](const Dim &y) { return supersedes(y, x); }))
      continue;
    llvm::erase_if(kept, [&](const Dim &y) { return supersedes(x, y); });
    kept.push_back(x);
  }
  return kept.size() == 1 ? kept[0] : Dim(Atom::get(kind, "", std::move(kept)));
}

Dim min(const Dim &a, const Dim &b) {
  if (provablyAtMost(a, b))
    return a;
  return provablyAtMost(b, a) ? b : selection(Atom::Min, a, b, provablyAtMost);
}

Dim max(const Dim &a, const Dim &b) {
  if (provablyAtMost(a, b))
    return b;
  if (provablyAtMost(b, a))
    return a;
  return selection(Atom::Max, a, b, [](const Dim &y, const Dim &x) {
    return provablyAtMost(x, y);
  });
}

Dim clamp(const Dim &value, const Dim &low, const Dim &high) {
  return min(max(value, low), high);
}

Dim broadcastSize(const Dim &a, const Dim &b) {
  return selection(Atom::Broadcast, a, b, [](const Dim &y, const Dim &x) {
    if (x == y || x == 1)
      return true;
    if (y.bounds().low > 1 || y == 0)
      return true;
    // `min(y, 512)`, a slice of a position table, is 1 whenever `y` is.
    const Atom *atom = x.asAtom();
    return atom && atom->kind == Atom::Min &&
           llvm::is_contained(atom->operands, y) &&
           llvm::all_of(atom->operands, [&](const Dim &operand) {
             return operand == y || operand.bounds().low >= 1;
           });
  });
}

Dim isLess(const Dim &a, const Dim &b) {
  if (a.isConstant() && b.isConstant())
    return a.getOffset() < b.getOffset();
  if (a.bounds().high < b.bounds().low)
    return 1;
  if (provablyAtMost(b, a))
    return 0;
  if (provablyAtMost(1, b - a))
    return 1;
  return Dim(Atom::get(Atom::Less, "", {a, b}));
}

Dim isEqual(const Dim &a, const Dim &b) {
  return 1 - isLess(a, b) - isLess(b, a);
}

Dim choose(const Dim &condition, const Dim &ifTrue, const Dim &ifFalse) {
  return ifFalse + condition * (ifTrue - ifFalse);
}

} // namespace oc::nn
