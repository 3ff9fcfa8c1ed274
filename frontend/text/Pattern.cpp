#include "frontend/text/Pattern.h"

#include "frontend/Limits.h"
#include "frontend/Refusal.h"
#include "runtime/text/automata.h"

#include "llvm/ADT/StringMap.h"

#include <re2/re2.h>

namespace oc::frontend {

/// Matches the text of one atom in a valid pattern.
static std::string atomSyntax() {
  std::string character = R"((?:\\x\{[^}]*\}|\\x..|\\[0-7]{1,3}|\\.|[^\]]))",
              named = R"(\\[pP]\{[^}]*\}|\\[pP].|\\[dswDSW])",
              rangeEnd = "(?:-" + character + ")?",
              item = R"(\[:\^?[a-z]+:\]|)" + named + "|" + character + rangeEnd,
              bracketed =
                  R"(\[\^?(?:\])" + rangeEnd + ")?(?:" + item + R"()*\])";
  return "(?s)(" + bracketed + "|" + named + "|" + character + R"(|\]))";
}

static uint32_t placesWhere(function_ref<bool(uint32_t, uint32_t)> holds) {
  uint32_t places = 0;
  for (uint32_t before = 0; before < OC_SIDES; ++before)
    for (uint32_t after = 0; after < OC_SIDES; ++after)
      if (holds(before, after))
        places |= oc_place(before, after);
  return places;
}

/// `name` is the last character of an assertion's text.
static uint32_t placesOf(char name, bool isMultiline) {
  return placesWhere([&](uint32_t before, uint32_t after) {
    if (name == 'b' || name == 'B')
      return ((before == OC_WORD) != (after == OC_WORD)) == (name == 'b');
    uint32_t side = name == '^' || name == 'A' ? before : after;
    return side == OC_EDGE ||
           (side == OC_NEWLINE && isMultiline && (name == '^' || name == '$'));
  });
}

namespace {

/// Reads a pattern that RE2 has accepted.
class PatternParser {
public:
  explicit PatternParser(StringRef text) : rest(text) {}

  Pattern parse() {
    pattern.root = parseGroup({}, 0);
    pattern.sets.resize(atoms.size());
    for (const auto &atom : atoms)
      pattern.sets[atom.getValue()] = membersOf(atom.getKey());
    return std::move(pattern);
  }

private:
  struct Flags {
    bool foldsCase = false, isMultiline = false, dotTakesNewline = false;

    /// As in `(?i-s)`.
    Flags changedBy(std::string_view letters) const {
      auto valueOf = [&](char letter, bool old) {
        size_t place = letters.rfind(letter);
        return place == letters.npos ? old : place < letters.find('-');
      };
      return {valueOf('i', foldsCase), valueOf('m', isMultiline),
              valueOf('s', dotTakesNewline)};
    }
  };

  template <typename... Captures>
  bool take(const RE2 &syntax, Captures &...captures) {
    return RE2::Consume(&rest, syntax, &captures...);
  }

  /// Reads up to the end of a group or of the pattern.
  Term parseGroup(Flags flags, int64_t depth) {
    static const RE2 ending(R"(\)|$)"), bar(R"(\|)"),
        opening(R"(\((?:\?P?<[^>]*>|\?([-imsU]*)([:)]))?)");
    if (depth > maxPatternDepth)
      refuse("a regular expression has groups more than {0} deep",
             maxPatternDepth);
    Term choice{.kind = Term::Choice, .parts = {Term()}};
    while (!take(ending)) {
      std::vector<Term> &terms = choice.parts.back().parts;
      std::string_view letters, closing;
      if (take(bar))
        choice.parts.emplace_back();
      else if (!take(opening, letters, closing))
        parseItem(terms, flags);
      else if (closing == ")")
        flags = flags.changedBy(letters);
      else
        terms.push_back(parseGroup(flags.changedBy(letters), depth + 1));
    }
    return choice;
  }

  void parseItem(std::vector<Term> &terms, Flags flags) {
    static const RE2 atom(atomSyntax()), assertion(R"(([$^]|\\[AzbB]))"),
        quoted(R"((?s)\\Q(.*?)(?:\\E|$))"), character("(?s)(.)"),
        sign(R"(([*+?])\??)"),
        // Braces around anything else are themselves.
        counts(R"(\{(0|[1-9]\d{0,8})(,(0|[1-9]\d{0,8})?)?\}\??)");
    std::string_view text;
    std::optional<int> most;
    if (int least = 0; take(counts, least, text, most)) {
      repeat(terms.back(), least, text.empty() ? least : most);
    } else if (take(sign, text)) {
      repeat(terms.back(), text == "+", text == "?" ? 1 : most);
    } else if (take(assertion, text)) {
      pattern.hasAssertions = true;
      terms.push_back(
          {Term::Assertion, placesOf(text.back(), flags.isMultiline)});
    } else if (take(quoted, text)) {
      for (std::string_view one; RE2::Consume(&text, character, &one);)
        terms.push_back(makeAtom(RE2::QuoteMeta(one), flags));
    } else {
      take(atom, text);
      terms.push_back(makeAtom(text, flags));
    }
  }

  static void repeat(Term &term, int least, std::optional<int> most) {
    // They can pile up without a group, as in `a*(?i)*`.
    int64_t depth = 1;
    for (const Term *inner = &term; inner->kind == Term::Repetition; ++depth)
      inner = &inner->parts.front();
    if (depth > maxStackedRepetitions)
      refuse("a regular expression has more than {0} repetitions in a row",
             maxStackedRepetitions);
    Term repetition{.kind = Term::Repetition, .least = least, .most = most};
    repetition.parts.push_back(std::move(term));
    term = std::move(repetition);
  }

  Term makeAtom(StringRef text, Flags flags) {
    if (text == "\\C")
      refuse("a regular expression has \\C, which can match a part of a "
             "character and is not supported");
    std::string whole =
        (flags.foldsCase ? "(?i)" : "") +
        Twine(flags.dotTakesNewline ? "(?s)" : "").concat(text).str();
    auto [atom, isNew] = atoms.try_emplace(whole, atoms.size());
    if (isNew &&
        (text.starts_with("[") || text.starts_with_insensitive("\\p")) &&
        ++classCount > maxPatternClasses)
      refuse("a regular expression has more than {0:N} different classes",
             maxPatternClasses);
    return {Term::Atom, atom->getValue()};
  }

  std::string_view rest;
  Pattern pattern;
  llvm::StringMap<uint32_t> atoms;
  int64_t classCount = 0;
};

} // namespace

Pattern parsePattern(StringRef text) {
  if (std::ssize(text) > maxPatternBytes)
    refuse("a regular expression has {0:N} bytes, and the limit is {1:N}",
           text.size(), maxPatternBytes);
  if (RE2 checked(std::string_view(text), RE2::Quiet); !checked.ok())
    refuse("RE2 does not accept a regular expression: {0}", checked.error());
  return PatternParser(text).parse();
}

} // namespace oc::frontend
