// The subset construction, as far as it is cheap.

#pragma once

#include "frontend/text/Nfa.h"

namespace oc::frontend {

/// As `runtime/text/automata.h` describes.
struct Dfa {
  Words table;
  std::array<uint32_t, OC_SIDES> starts;
};

/// `sets` has the letters of each of the NFA's sets, and `sides` has the side
/// that each letter is, and then the one that an edge is.
///
/// A DFA can have exponentially many states. This builds those nearest to the
/// start, up to a number in proportion to the NFA, and leaves the others
/// missing.
Dfa buildDfa(const Nfa &nfa, ArrayRef<Bounds> sets, ArrayRef<uint32_t> sides);

} // namespace oc::frontend
