// Thompson's construction.

#pragma once

#include "frontend/text/Pattern.h"
#include "runtime/text/automata.h"

namespace oc::frontend {

struct Nfa {
  /// A state's `set` is the number of one of the pattern's.
  std::vector<OcNfaState> states;
  uint32_t start = OC_NFA_MATCH;
};

/// With `isReversed`, it reads a match from its end. Refuses one past the
/// limit.
Nfa buildNfa(const Term &root, bool isReversed);

} // namespace oc::frontend
