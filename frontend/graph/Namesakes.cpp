#include "frontend/graph/Namesakes.h"

#include "frontend/builder/ShapeFolding.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace oc::frontend {

using nn::AtomRef;

/// A symbol is its name, or its name and a number, as in `batch#2`.
static StringRef withoutNumber(StringRef symbol) {
  auto [name, number] = symbol.rsplit('#');
  return !number.empty() && llvm::all_of(number, llvm::isDigit) ? name : symbol;
}

Dim Namesakes::add(StringRef name) {
  int64_t number = ++counts[name];
  separate += number > 1;
  return Dim::size(number == 1 && withoutNumber(name) == name
                       ? name.str()
                       : (name + "#" + Twine(number)).str());
}

Dim Namesakes::asDeclared(const Dim &size) {
  return size.substitute([](const AtomRef &symbol) {
    return symbol->kind == nn::Atom::Size
               ? Dim::size(withoutNumber(symbol->name))
               : Dim(symbol);
  });
}

using Groups = std::map<Dim, std::set<Dim, nn::DimOrder>, nn::DimOrder>;

/// Tries `condition` with one ordinary size for each name, except that the
/// symbol `larger` has a multiple of it.
static bool holdsFor(const Dim &condition, const Groups &byName,
                     const Dim &larger) {
  constexpr int64_t ordinary = 120;
  return condition.substitute([&](const AtomRef &atom) {
    auto name = byName.find(Namesakes::asDeclared(Dim(atom)));
    return ordinary * (1 + std::distance(byName.begin(), name)) *
           (Dim(atom) == larger ? 3 : 1);
  }) != 0;
}

/// The symbols in `sizes`, by their names.
static Groups groupSymbols(ArrayRef<Dim> sizes) {
  Groups byName;
  for (const Dim &size : sizes)
    size.forEachSymbol([&](const AtomRef &symbol) {
      byName[Namesakes::asDeclared(Dim(symbol))].emplace(symbol);
    });
  return byName;
}

void Namesakes::checks(const Dim &condition) {
  Dim open = unify(condition);
  Groups byName = groupSymbols(open);
  if (llvm::all_of(byName, [](auto &all) { return all.second.size() < 2; }) ||
      !holdsFor(open, byName, /*larger=*/0))
    return;
  // An inequality lets one symbol be larger, and `a * b == c * d` ties no two.
  Shape tied;
  for (const auto &symbols : llvm::make_second_range(byName))
    for (const Dim &symbol : symbols)
      if (symbols.size() > 1 && !holdsFor(open, byName, symbol))
        tied.push_back(symbol);
  if (tied.size() == 2 && asDeclared(tied[0]) == asDeclared(tied[1]))
    tie(tied[0], tied[1]);
}

void Namesakes::expects(const Dim &a, const Dim &b) {
  Dim first = unify(a), second = unify(b);
  if (first == second || asDeclared(first) != asDeclared(second))
    return;
  Shape tied;
  for (const auto &[name, symbols] : groupSymbols({first, second}))
    if (symbols.size() > 1)
      llvm::append_range(tied, symbols);
  if (tied.size() == 2)
    tie(tied[0], tied[1]);
}

void Namesakes::tie(const Dim &a, const Dim &b) {
  learned[path].emplace_back(a, b);
  join(a, b);
  if (path.empty() && --separate == 0)
    throw NothingToLearn();
}

void Namesakes::join(const Dim &a, const Dim &b) {
  Dim kept = unify(a), replaced = unify(b);
  if (nn::DimOrder()(replaced, kept))
    std::swap(kept, replaced);
  for (Dim &replacement : llvm::make_second_range(current))
    if (replacement == replaced)
      replacement = kept;
  current[replaced] = kept;
}

Dim Namesakes::unify(const Dim &size) const {
  bool changes = false;
  size.forEachSymbol(
      [&](const AtomRef &symbol) { changes |= current.contains(Dim(symbol)); });
  if (!changes)
    return size;
  return size.substitute([&](const AtomRef &symbol) {
    auto found = current.find(Dim(symbol));
    return found == current.end() ? Dim(symbol) : found->second;
  });
}

Tensor Namesakes::unifyTensor(GraphBuilder &b, Tensor x) const {
  if (auto list = x.getDefiningOp<nn::DimOp>())
    return b.integers(
        llvm::map_to_vector(list.getElements().getValues(),
                            [&](const Dim &element) { return unify(element); }),
        x.shape(), x.elementType());
  for (int64_t axis : axisRange(0, x.rank()))
    if (Dim size = unify(x.size(axis)); size != x.size(axis))
      x = b.slice(x, axis, 0, size);
  return x;
}

OnnxValue Namesakes::unify(GraphBuilder &b, OnnxValue value) const {
  if ((path.empty() && !isTrial) || current.empty() || value.presence)
    return value;
  if (value.tensor)
    value.tensor = unifyTensor(b, value.tensor);
  if (value.sequence && value.sequence->items)
    for (Tensor &item : *value.sequence->items)
      item = unifyTensor(b, item);
  return value;
}

OnnxValues Namesakes::inBranch(GraphBuilder &b, const Twine &name,
                               function_ref<OnnxValues()> build) {
  llvm::SaveAndRestore outerPath(path, (path + "/" + name).str());
  llvm::SaveAndRestore outer(current);
  for (const auto &[first, second] : learned.lookup(path)) {
    Dim x = unify(first), y = unify(second);
    b.require(nn::isEqual(x, y),
              "the sizes {} and {} are both named {}, and must be equal here; "
              "if they may differ, rename one with --shape",
              {x, y, withoutNumber(first.asAtom()->name)});
    join(x, y);
  }
  return build();
}

} // namespace oc::frontend
