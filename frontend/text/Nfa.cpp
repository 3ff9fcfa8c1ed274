#include "frontend/text/Nfa.h"

#include "frontend/Limits.h"
#include "frontend/Refusal.h"

namespace oc::frontend {

namespace {

struct NfaBuilder {
  /// Gives the state from which `term` leads to `next`.
  uint32_t build(const Term &term, uint32_t next) {
    switch (term.kind) {
    case Term::Atom:
      return add({.set = term.value, .next = next});
    case Term::Assertion:
      return add({.places = term.value, .next = next, .other = next});
    case Term::Sequence:
      for (size_t i = 0, count = term.parts.size(); i < count; ++i)
        next = build(term.parts[isReversed ? i : count - 1 - i], next);
      // A state even for nothing lets the limit bound the work.
      return term.parts.empty() ? fork(next, next) : next;
    case Term::Choice: {
      uint32_t start = build(term.parts.front(), next);
      for (const Term &part : llvm::drop_begin(term.parts))
        start = fork(start, build(part, next));
      return start;
    }
    case Term::Repetition:
      return buildRepetition(term, next);
    }
    llvm_unreachable("unknown kind of term");
  }

  uint32_t buildRepetition(const Term &term, uint32_t next) {
    const Term &part = term.parts.front();
    if (term.most == 0)
      return fork(next, next);
    uint32_t start = next;
    int required = term.least;
    if (term.most) {
      for (int i = required; i < *term.most; ++i)
        start = fork(build(part, start), next);
    } else {
      uint32_t loop = fork(next, next), body = build(part, loop);
      states[loop].other = body;
      start = required-- > 0 ? body : loop;
    }
    for (int i = 0; i < required; ++i)
      start = build(part, start);
    return start;
  }

  uint32_t fork(uint32_t next, uint32_t other) {
    return add({.places = ~0U, .next = next, .other = other});
  }

  uint32_t add(OcNfaState state) {
    if (std::ssize(states) > maxPatternStates)
      refuse(
          "a regular expression has more than {0:N} characters and operators "
          "once its repetitions are written out",
          maxPatternStates);
    states.push_back(state);
    return states.size() - 1;
  }

  bool isReversed;
  /// The first is `OC_NFA_MATCH`.
  std::vector<OcNfaState> states{{}};
};

} // namespace

Nfa buildNfa(const Term &root, bool isReversed) {
  NfaBuilder builder{isReversed};
  uint32_t start = builder.build(root, OC_NFA_MATCH);
  return {std::move(builder.states), start};
}

} // namespace oc::frontend
