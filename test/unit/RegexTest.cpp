// Compares both automata of a pattern with RE2, from every position of a text.

#include "frontend/text/Regex.h"
#include "frontend/text/CharacterSet.h"
#include "runtime/text/automata.h"

#include <gtest/gtest.h>

#include <random>
#include <re2/re2.h>

namespace oc::frontend {
namespace {

class PatternMaker {
public:
  explicit PatternMaker(uint64_t seed) : random(seed) {}

  std::string pattern(int depth = 3) {
    std::string text;
    for (size_t count = below(5); count > 0; --count) {
      size_t kind = below(16);
      if (kind < 3 && depth > 0)
        text += pick({"(", "(?:", "(?i:", "(?-i:", "(?ms:", "(?s-m:", "(?U:",
                      "(?P<n>", "(?<m>"}) +
                pattern(depth - 1) + ")";
      else if (kind < 5)
        text += pick({"^", "$", R"(\b)", R"(\B)", R"(\A)", R"(\z)", "(?i)",
                      "(?m)", "(?s)", "(?-s)"});
      else if (kind < 7)
        text += "|";
      else
        text += pick({"a",           "a",
                      "b",           "b",
                      "k",           "S",
                      "é",           "Σ",
                      "語",          "😀",
                      " ",           ".",
                      R"(\n)",       R"(\w)",
                      R"(\W)",       R"(\d)",
                      R"(\s)",       R"(\S)",
                      "[ab]",        "[^a]",
                      "[a-zé]",      R"(\p{Greek})",
                      "[[:upper:]]", R"(\x61)",
                      R"(\x{e9})",   R"(\142)",
                      R"(\Qa.\E)",   R"(\.)"});
      if (below(3) == 0)
        text += pick({"*", "+", "?", "*?", "+?", "??", "{2}", "{0}", "{1,}",
                      "{0,2}", "{2,3}?", "{3,}"});
    }
    return text;
  }

  /// Most are not valid, and the others have the corners of the syntax.
  std::string scramble() {
    return join(9, {"[",         "[",   "]",   "]",   "^",    "-", "\\", ":",
                    "[:alpha:]", "a",   "b",   "{",   "}",    ",", "0",  "1",
                    "2",         "(",   ")",   "?",   "*",    "+", "|",  "$",
                    "\\Q",       "\\E", "\\d", "\\x", "(?i)", ".", "é",  "\n"});
  }

  std::string text() {
    return join(9,
                {"a", "a", "a", "b",  "b",  "A", "k",  "\u212A", "ſ", "s", "é",
                 "É", "σ", "ς", "語", "😀", " ", "\n", "1",      "_", "."});
  }

  /// A text that `pattern`'s own characters have a good chance to match.
  std::string excerpt(const std::string &pattern) {
    std::string text;
    for (size_t i = 0, next = 0; i < pattern.size(); i = next) {
      next = oc_next_character(pattern.data(), i);
      if (below(3) > 0)
        text += pattern.substr(i, next - i);
    }
    return text;
  }

private:
  size_t below(size_t limit) { return random() % limit; }
  std::string pick(ArrayRef<const char *> all) {
    return all[below(all.size())];
  }
  std::string join(size_t limit, ArrayRef<const char *> all) {
    std::string text;
    for (size_t count = below(limit); count > 0; --count)
      text += pick(all);
    return text;
  }

  std::mt19937_64 random;
};

/// A pattern, as compiled here and by RE2.
class Rivals {
public:
  explicit Rivals(const std::string &pattern)
      : peer(pattern, options()),
        words(peer.ok() ? compileRegex(pattern) : Words()) {}

  bool isValid() const { return peer.ok(); }

  void compareOn(const std::string &text) {
    SCOPED_TRACE("'" + peer.pattern() + "' on '" + text + "'");
    const auto *regex = reinterpret_cast<const OcRegex *>(words.data());
    std::vector<size_t> memory(oc_sweep_bytes(regex) / sizeof(size_t) + 1);
    OcSweep sweep =
        oc_begin_sweep(regex, text.data(), text.size(), memory.data());
    for (size_t start = SIZE_MAX, work = 0; start > 0;) {
      start = sweep.position;
      std::string_view match;
      size_t end =
          peer.Match(text, start, text.size(), RE2::ANCHOR_START, &match, 1)
              ? start + match.size()
              : OC_NO_MATCH;
      ASSERT_EQ(oc_step_back(&sweep, true, &work), end) << "from " << start;
      size_t quick = oc_run_dfa(regex, text.data(), text.size(), start, &work);
      if (start < text.size() && end != OC_NO_MATCH)
        ASSERT_TRUE(regex->may_start[uint8_t(text[start])]) << "from " << start;
      undecided += quick == OC_UNDECIDED;
      matches += end != OC_NO_MATCH && end > start;
      ASSERT_TRUE(quick == end || quick == OC_UNDECIDED) << "from " << start;
    }
  }

  size_t undecided = 0, matches = 0;

private:
  static RE2::Options options() {
    RE2::Options options(RE2::Quiet);
    options.set_longest_match(true);
    return options;
  }

  RE2 peer;
  Words words;
};

TEST(Regex, RandomPatternsMatchAsInRe2) {
  PatternMaker maker(1);
  size_t matches = 0, undecided = 0;
  for (int i = 0; i < 2000 && !HasFailure(); ++i) {
    Rivals rivals(maker.pattern());
    for (int k = 0; k < 20 && rivals.isValid(); ++k)
      rivals.compareOn(maker.text());
    matches += rivals.matches;
    undecided += rivals.undecided;
  }
  EXPECT_GT(matches, 5000U);
  EXPECT_LT(undecided, 100U);
}

TEST(Regex, ScrambledSyntaxIsReadAsInRe2) {
  PatternMaker maker(2);
  size_t matches = 0;
  for (int i = 0; i < 10000 && !HasFailure(); ++i) {
    std::string pattern = maker.scramble();
    Rivals rivals(pattern);
    for (int k = 0; k < 6 && rivals.isValid(); ++k)
      rivals.compareOn(maker.excerpt(pattern));
    matches += rivals.matches;
  }
  EXPECT_GT(matches, 3000U);
}

TEST(Regex, CornersOfTheSyntax) {
  for (const char *pattern :
       {"[]-a]+", "[^]a]+", "[+-[:alpha:]]", R"([\d-[:alpha:]]+)", "[[:a]+",
        "a{,2}", "a{01}", "a{1000000000}", "a*(?i)*A", R"(a\Q\E+)", R"(\Q]a\)",
        "(a(?i)|a)a", R"([\pL-]+)", R"(\0+|\1411)", R"([^\x00-\x{10FFFF}]|a)",
        "(?i-i)A", "(|a)+"}) {
    Rivals rivals(pattern);
    ASSERT_TRUE(rivals.isValid()) << pattern;
    for (const char *text : {pattern, "aaAa1", "^_]a-:]", "AaAA"})
      rivals.compareOn(text);
  }
}

TEST(Regex, TheNfaAnswersWhereTheDfaWouldExplode) {
  Rivals rivals("(a|b)*a(a|b){30}");
  std::mt19937 random(3);
  std::string text;
  while (text.size() < 200)
    text += "ab"[random() % 2];
  rivals.compareOn(text);
  EXPECT_GT(rivals.undecided, 100U);
  EXPECT_GT(rivals.matches, 100U);
}

TEST(Regex, AnAtomHasEachCharacterThatRe2Gives) {
  for (const char *atom :
       {"(?i)k", "(?i)\\W", "[^\\pL\\d]", "(?i)𐐀", "[^😀\\x{50001}-\\x{70002}]",
        "\\p{C}", "\\x{10FFFF}", "[\\x{D000}-\\x{E000}]"}) {
    RE2 peer(atom);
    Bounds bounds = membersOf(atom);
    for (uint32_t c = 0; c < codePointCount; c = c == 0xD7FF ? 0xE000 : c + 1) {
      char bytes[4];
      bool isMember = (llvm::upper_bound(bounds, c) - bounds.begin()) % 2;
      ASSERT_EQ(RE2::FullMatch({bytes, oc_write_character(bytes, c)}, peer),
                isMember)
          << atom << " at " << c;
    }
  }
}

} // namespace
} // namespace oc::frontend
