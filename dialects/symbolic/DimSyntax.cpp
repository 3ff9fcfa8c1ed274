#include "dialects/symbolic/DimSyntax.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ScopedPrinter.h"
#include "llvm/Support/xxhash.h"

#include <set>

namespace oc::nn {
namespace {
struct OperationSyntax {
  Atom::Kind kind;
  StringLiteral name;
  Dim (*build)(const Dim &, const Dim &);
};
} // namespace

static constexpr OperationSyntax operations[] = {
    {Atom::FloorDiv, "floordiv", floorDiv},
    {Atom::Min, "min", min},
    {Atom::Max, "max", max},
    {Atom::Less, "less", isLess},
    {Atom::Broadcast, "broadcast", broadcastSize}};

static void printName(raw_ostream &os, StringRef name) {
  bool bare =
      !name.empty() && !llvm::isDigit(name.front()) &&
      llvm::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_'; });
  if (bare) {
    os << name;
    return;
  }
  os << '"';
  llvm::printEscapedString(name, os);
  os << '"';
}

static void printAtom(raw_ostream &os, const Atom &atom) {
  if (atom.kind == Atom::Data) {
    os << "data(";
    printName(os, atom.name);
    os << ')';
  } else if (atom.isSymbol()) {
    printName(os, atom.name);
  } else if (atom.kind == Atom::Group) {
    os << '(' << atom.operands.front() << ')';
  } else {
    os << std::ranges::find(operations, atom.kind, &OperationSyntax::kind)->name
       << '(';
    llvm::interleaveComma(atom.operands, os);
    os << ')';
  }
}

raw_ostream &operator<<(raw_ostream &os, const Dim &dim) {
  bool first = true;
  auto printSign = [&](int64_t value) {
    if (value < 0)
      os << (first ? "-" : " - ");
    else if (!first)
      os << " + ";
    first = false;
    return llvm::AbsoluteValue(value);
  };
  for (const Dim::Term &term : dim.getTerms()) {
    if (uint64_t magnitude = printSign(term.coefficient); magnitude != 1)
      os << magnitude << " * ";
    llvm::interleave(
        term.factors, os, [&](const AtomRef &atom) { printAtom(os, *atom); },
        " * ");
  }
  if (dim.getOffset() != 0 || dim.isConstant()) {
    uint64_t magnitude = printSign(dim.getOffset());
    os << magnitude;
  }
  return os;
}

std::string Dim::str() const {
  constexpr size_t longestFormula = 80, longestList = 40, hashDigits = 10;
  std::string full = llvm::to_string(*this);
  if (full.size() <= longestFormula || (asAtom() && asAtom()->isSymbol()))
    return full;
  std::set<Dim, DimOrder> symbols;
  forEachSymbol([&](const AtomRef &atom) { symbols.emplace(atom); });
  std::string list;
  for (const Dim &symbol : symbols) {
    std::string longer = list + (list.empty() ? "" : ", ") + symbol.str();
    if (longer.size() > longestList) {
      list += list.empty() ? "..." : ", ...";
      break;
    }
    list = longer;
  }
  // The hash tells formulas apart, in a message and in a library's signature.
  return "formula_" +
         llvm::utohexstr(llvm::xxh3_64bits(full) >> (64 - 4 * hashDigits),
                         /*LowerCase=*/true, hashDigits) +
         "(" + list + ")";
}

std::string toString(ArrayRef<Dim> shape) {
  return "[" +
         llvm::join(
             llvm::map_range(shape, [](const Dim &d) { return d.str(); }),
             ", ") +
         "]";
}

/// A number takes the sign of the term that it begins, since 2^63 fits only so.
static ParseResult parseFactor(AsmParser &parser, Dim &result, bool &negative) {
  uint64_t magnitude = 0;
  SMLoc location = parser.getCurrentLocation();
  if (OptionalParseResult number = parser.parseOptionalInteger(magnitude);
      number.has_value()) {
    if (magnitude > uint64_t(INT64_MAX) + negative)
      return parser.emitError(location, "the number does not fit 64 bits");
    result = static_cast<int64_t>(std::exchange(negative, false) ? -magnitude
                                                                 : magnitude);
    return *number;
  }
  if (succeeded(parser.parseOptionalLParen())) {
    if (parseDim(parser, result))
      return failure();
    result = Dim::group(result);
    return parser.parseRParen();
  }
  std::string name;
  if (parser.parseKeywordOrString(&name))
    return failure();
  if (failed(parser.parseOptionalLParen())) {
    result = Dim::size(name);
    return success();
  }
  if (name == "data") {
    if (parser.parseKeywordOrString(&name))
      return failure();
    result = Dim::data(name);
    return parser.parseRParen();
  }

  const auto *operation = llvm::find_if(
      operations, [&](const OperationSyntax &op) { return op.name == name; });
  if (operation == std::end(operations))
    return parser.emitError(location, "unknown operation on sizes: ") << name;
  if (parseDim(parser, result) || parser.parseComma())
    return failure();
  do {
    Dim operand;
    if (parseDim(parser, operand))
      return failure();
    result = operation->build(result, operand);
  } while (succeeded(parser.parseOptionalComma()));
  return parser.parseRParen();
}

ParseResult parseDim(AsmParser &parser, Dim &result) {
  result = 0;
  bool negative = succeeded(parser.parseOptionalMinus());
  do {
    Dim term = 1;
    do {
      Dim factor;
      if (parseFactor(parser, factor, negative))
        return failure();
      term *= factor;
    } while (succeeded(parser.parseOptionalStar()));
    result = negative ? result - term : result + term;
    negative = succeeded(parser.parseOptionalMinus());
  } while (negative || succeeded(parser.parseOptionalPlus()));
  return success();
}

} // namespace oc::nn
