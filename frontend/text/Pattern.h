// The structure of a regular expression in RE2's syntax.
//
// RE2 decides whether a pattern is valid, and what each of its atoms matches.
// This only finds how they are put together. It leaves out captures and greed,
// which change neither whether a text matches nor which match is the longest.

#pragma once

#include "frontend/text/CharacterSet.h"

namespace oc::frontend {

struct Term {
  enum Kind : uint8_t { Atom, Assertion, Sequence, Choice, Repetition };
  Kind kind = Sequence;
  /// The number of an atom's set, or the `oc_place`s where an assertion holds.
  uint32_t value = 0;
  std::vector<Term> parts;
  /// Of the one part of a repetition.
  int least = 0;
  std::optional<int> most;
};

struct Pattern {
  Term root;
  /// The code points of each different atom.
  std::vector<Bounds> sets;
  bool hasAssertions = false;
};

/// Refuses one that is not valid, or is past a limit.
Pattern parsePattern(StringRef text);

} // namespace oc::frontend
