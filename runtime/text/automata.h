// A regular expression as the compiler lays it out, and the two ways to find
// how far its longest match from a position reaches. It is C++ as well.
//
// The DFA takes a few cycles for each character, but answers for one position,
// and may lack the states that a text needs. The NFA reads a text once, from
// its end, and answers for every position.

#pragma once

#include "runtime/text/characters.h"

#include <stdbool.h>

// NOLINTBEGIN(modernize-*,performance-enum-size)

/// What lies on one side of a position, which is all that `^`, `$` and `\b`
/// see.
enum { OC_EDGE, OC_NEWLINE, OC_WORD, OC_OTHER, OC_SIDES };

/// `c` is a code point, or any byte of one.
static inline uint32_t oc_side_of(uint32_t c) {
  bool is_word = (c | 0x20) - 'a' < 26 || c - '0' < 10 || c == '_';
  return is_word ? OC_WORD : c == '\n' ? OC_NEWLINE : OC_OTHER;
}

/// The bit for such a position in a set of places.
static inline uint32_t oc_place(uint32_t before, uint32_t after) {
  return 1U << (before * OC_SIDES + after);
}

typedef struct OcNfaState {
  /// At these, it leads to `next` and to `other` without reading. If there are
  /// none, it reads a letter of `set` and leads to `next`.
  uint32_t places, set, next, other;
} OcNfaState;
/// This state ends a match, and reads nothing.
enum { OC_NFA_MATCH };

/// A row of the DFA has an entry for each letter, and then one for the text's
/// end. An entry is twice the offset of the next row, plus 1 if a match ends
/// before the letter. The first two offsets are no rows.
enum { OC_DFA_DEAD, OC_DFA_MISSING, OC_DFA_FIRST_ROW };

/// The tables follow it. A letter stands for all characters that the pattern
/// does not tell apart.
typedef struct OcRegex {
  /// Where the tables are, in words from the start. `letters` is a character
  /// map. `sets` has, for each, its count of bounds and then those: a letter is
  /// a member if an odd number of them is not above it.
  uint32_t letters, dfa, nfa, sets;
  uint32_t letter_count, nfa_state_count, nfa_start;
  /// The first row, for each side before the match.
  uint32_t dfa_starts[OC_SIDES];
  /// False for a byte at which no match begins, as inside a character.
  bool may_start[UINT8_MAX + 1];
} OcRegex;

static inline const uint32_t *oc_regex_table(const OcRegex *regex,
                                             uint32_t offset) {
  return (const uint32_t *)regex + offset;
}

/// In place of the end of a match.
static const size_t OC_NO_MATCH = SIZE_MAX, OC_UNDECIDED = SIZE_MAX - 1;

/// The end of the longest match from `start`, or one of the values above. It
/// adds the bytes that it has read to `*work`.
static inline size_t oc_run_dfa(const OcRegex *regex, const char *text,
                                size_t size, size_t start, size_t *work) {
  const uint32_t *letters = oc_regex_table(regex, regex->letters),
                 *dfa = oc_regex_table(regex, regex->dfa);
  size_t row =
      regex->dfa_starts[start > 0 ? oc_side_of((unsigned char)text[start - 1])
                                  : (uint32_t)OC_EDGE];
  size_t end = OC_NO_MATCH, position = start;
  while (row >= OC_DFA_FIRST_ROW) {
    size_t here = position;
    uint32_t letter =
        here < size
            ? oc_map_character(letters, oc_read_character(text, &position))
            : regex->letter_count;
    // Only the load and the shift wait for the last character.
    const uint32_t *column = dfa + letter;
    uint32_t entry = column[row];
    if (entry & 1)
      end = here;
    row = entry >> 1;
  }
  *work += position - start;
  return row == OC_DFA_MISSING ? OC_UNDECIDED : end;
}

/// A state of the NFA, and where the match ends whose tail has led to it.
typedef struct OcThread {
  size_t end;
  uint32_t state;
} OcThread;

/// A run of the NFA, which is that of the reversed pattern.
typedef struct OcSweep {
  const OcRegex *regex;
  const char *text;
  size_t size;
  /// The one that the next step answers for.
  size_t position;
  /// The threads there, with the furthest end first.
  OcThread *threads, *spare_threads;
  size_t thread_count;
  /// For each state, one more than the last position at which it was reached.
  size_t *visits;
  uint32_t *stack;
} OcSweep;

#ifdef __cplusplus
extern "C" {
#endif

size_t oc_sweep_bytes(const OcRegex *regex);

/// A sweep at the end of `text`, which uses `oc_sweep_bytes` of `memory`.
OcSweep oc_begin_sweep(const OcRegex *regex, const char *text, size_t size,
                       void *memory);

/// Gives the end of the longest match from the sweep's position, or
/// `OC_NO_MATCH`, and moves back by a character unless that was 0. A match ends
/// only at a position whose step had `may_end`. It visits no state twice, and
/// adds the number of visits to `*work`.
size_t oc_step_back(OcSweep *sweep, bool may_end, size_t *work);

#ifdef __cplusplus
}
#endif

// NOLINTEND(modernize-*,performance-enum-size)
