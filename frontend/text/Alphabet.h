// Gives one letter to all characters that some sets do not tell apart, so that
// an automaton has a few columns and not one for each code point.

#pragma once

#include "frontend/text/CharacterSet.h"

namespace oc::frontend {

class Alphabet {
public:
  explicit Alphabet(ArrayRef<Bounds> sets);

  uint32_t size() const { return firstCharacters.size(); }
  /// The least code point of a letter. They ascend.
  uint32_t firstCharacter(uint32_t letter) const {
    return firstCharacters[letter];
  }
  /// The letters of one of the sets.
  Bounds lettersOf(const Bounds &set) const;
  /// From code points to letters.
  Words characterMap() const { return packCharacterMap(runs); }

private:
  std::vector<CharacterRun> runs;
  std::vector<uint32_t> firstCharacters;
};

} // namespace oc::frontend
