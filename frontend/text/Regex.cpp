#include "frontend/text/Regex.h"

#include "frontend/text/Alphabet.h"
#include "frontend/text/Dfa.h"

namespace oc::frontend {

static Alphabet alphabetOf(const Pattern &pattern) {
  std::vector<Bounds> sets = pattern.sets;
  if (pattern.hasAssertions)
    sets.insert(sets.end(), {membersOf("\\w"), membersOf("\\n")});
  return Alphabet(sets);
}

/// Those of the letters and of an edge, as far as the pattern can see them.
static std::vector<uint32_t> sidesOf(const Pattern &pattern,
                                     const Alphabet &alphabet) {
  std::vector<uint32_t> sides(alphabet.size() + 1, OC_EDGE);
  if (pattern.hasAssertions)
    for (uint32_t letter = 0; letter < alphabet.size(); ++letter)
      sides[letter] = oc_side_of(alphabet.firstCharacter(letter));
  return sides;
}

/// Whether a match may begin where a text has `byte`.
static bool mayStartAt(uint32_t byte, const Dfa &dfa, const Words &letters) {
  if (byte >= OC_ASCII)
    return byte >= 0xC0;
  return llvm::any_of(dfa.starts, [&](uint32_t row) {
    return row < OC_DFA_FIRST_ROW ||
           dfa.table[row + letters[byte]] != OC_DFA_DEAD;
  });
}

/// Gives the offset of what it has added.
template <typename T>
static uint32_t appendTable(Words &words, const std::vector<T> &table) {
  size_t offset = words.size(), bytes = table.size() * sizeof(T);
  words.resize(offset + bytes / sizeof(uint32_t));
  std::copy_n(reinterpret_cast<const char *>(table.data()), bytes,
              reinterpret_cast<char *>(words.data() + offset));
  return offset;
}

Words compileRegex(StringRef text) {
  Pattern pattern = parsePattern(text);
  Nfa forward = buildNfa(pattern.root, /*isReversed=*/false),
      backward = buildNfa(pattern.root, /*isReversed=*/true);
  Alphabet alphabet = alphabetOf(pattern);

  std::vector<Bounds> sets;
  Words packedSets, setOffsets;
  for (const Bounds &set : pattern.sets) {
    sets.push_back(alphabet.lettersOf(set));
    setOffsets.push_back(packedSets.size());
    packedSets.push_back(sets.back().size());
    llvm::append_range(packedSets, sets.back());
  }
  for (OcNfaState &state : llvm::drop_begin(backward.states))
    if (!state.places)
      state.set = setOffsets[state.set];
  Dfa dfa = buildDfa(forward, sets, sidesOf(pattern, alphabet));

  Words letters = alphabet.characterMap(),
        words(sizeof(OcRegex) / sizeof(uint32_t));
  OcRegex header{.letters = appendTable(words, letters),
                 .dfa = appendTable(words, dfa.table),
                 .nfa = appendTable(words, backward.states),
                 .sets = appendTable(words, packedSets),
                 .letter_count = alphabet.size(),
                 .nfa_state_count =
                     static_cast<uint32_t>(backward.states.size()),
                 .nfa_start = backward.start};
  llvm::copy(dfa.starts, header.dfa_starts);
  for (auto [byte, mayStart] : llvm::enumerate(header.may_start))
    mayStart = mayStartAt(byte, dfa, letters);
  std::memcpy(words.data(), &header, sizeof header);
  return words;
}

} // namespace oc::frontend
