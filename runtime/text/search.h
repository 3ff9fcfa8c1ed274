// Finds the matches of a regular expression in a text, all in linear time.
//
// It tries the DFA at one position after another, which is quickest for
// ordinary patterns, but can read the same bytes again and again, as `a*b|a`
// does on a run of a's. Once it has read too many, or lacks a state, one sweep
// of the NFA answers for the rest of the text.

#pragma once

#include "runtime/text/automata.h"
#include "runtime/text/builtin.h"

/// The scratch area that a search has to itself.
enum { OC_SEARCH_AREA = OC_SCRATCH_AREAS - 1 };
/// How often the DFA may read a text. The NFA takes about that much longer.
enum { OC_DFA_READINGS = 12 };

/// Set the first three members, and leave the others zero.
typedef struct OcSearch {
  OcBuiltinCall *op;
  const OcRegex *regex;
  OcString text;
  size_t bytes_read;
  /// After the sweep, its answer for each position.
  const size_t *ends;
} OcSearch;

/// Sets `ends` from `start` on, or fails the call.
bool oc_sweep_rest(OcSearch *search, size_t start);

/// The first position from `start` on at which a match may begin, or the text's
/// size.
static inline size_t oc_next_start(const OcSearch *search, size_t start) {
  const unsigned char *bytes = (const unsigned char *)search->text.data;
  while (start < search->text.size && !search->regex->may_start[bytes[start]])
    ++start;
  return start;
}

/// The end of the longest match from `start`, or `OC_NO_MATCH`, or
/// `OC_UNDECIDED` after failing the call. `start` must not be before an earlier
/// one.
static inline size_t oc_longest_match(OcSearch *search, size_t start) {
  if (!search->ends) {
    OcString text = search->text;
    size_t end = search->bytes_read > OC_DFA_READINGS * text.size
                     ? OC_UNDECIDED
                     : oc_run_dfa(search->regex, text.data, text.size, start,
                                  &search->bytes_read);
    if (end != OC_UNDECIDED || !oc_sweep_rest(search, start))
      return end;
  }
  return search->ends[start];
}

/// Counts the work of a search that is over, as `oc_builtin_goes_on` does.
static inline bool oc_end_search(const OcSearch *search) {
  enum { WORK_PER_SEARCH = 20, WORK_PER_BYTE = 8 };
  size_t work =
      WORK_PER_SEARCH + search->text.size + WORK_PER_BYTE * search->bytes_read;
  return oc_builtin_goes_on(search->op, (int64_t)work);
}
