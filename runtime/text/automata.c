#include "runtime/text/automata.h"

#include <string.h>

/// Each state leaves at most one thread, and a step may add another.
static size_t most_threads(const OcRegex *regex) {
  return (size_t)regex->nfa_state_count + 1;
}

size_t oc_sweep_bytes(const OcRegex *regex) {
  return most_threads(regex) *
         (2 * sizeof(OcThread) + sizeof(size_t) + sizeof(uint32_t));
}

OcSweep oc_begin_sweep(const OcRegex *regex, const char *text, size_t size,
                       void *memory) {
  size_t count = most_threads(regex);
  OcThread *threads = memory;
  size_t *visits = memset(threads + 2 * count, 0, count * sizeof *visits);
  return (OcSweep){.regex = regex,
                   .text = text,
                   .size = size,
                   .position = size,
                   .threads = threads,
                   .spare_threads = threads + count,
                   .visits = visits,
                   .stack = (uint32_t *)(visits + count)};
}

static bool has_letter(const uint32_t *set, uint32_t letter) {
  uint32_t low = 0, high = *set++;
  while (low < high) {
    uint32_t middle = (low + high) / 2;
    if (set[middle] <= letter)
      low = middle + 1;
    else
      high = middle;
  }
  return low % 2;
}

/// Puts a state on the stack unless it has been there, and gives the new depth.
static size_t reach(OcSweep *sweep, uint32_t state, size_t depth) {
  if (sweep->visits[state] == sweep->position + 1)
    return depth;
  sweep->visits[state] = sweep->position + 1;
  sweep->stack[depth] = state;
  return depth + 1;
}

size_t oc_step_back(OcSweep *sweep, bool may_end, size_t *work) {
  const OcRegex *regex = sweep->regex;
  const OcNfaState *nfa = (const OcNfaState *)oc_regex_table(regex, regex->nfa);
  const uint32_t *sets = oc_regex_table(regex, regex->sets);
  size_t here = sweep->position, previous = 0;
  // No set has the letter that stands for an edge.
  uint32_t letter = regex->letter_count, before = OC_EDGE;
  if (here > 0) {
    size_t position = previous = oc_previous_character(sweep->text, here);
    uint32_t c = oc_read_character(sweep->text, &position);
    letter = oc_map_character(oc_regex_table(regex, regex->letters), c);
    before = oc_side_of(c);
  }
  uint32_t place = oc_place(
      before, here < sweep->size ? oc_side_of((unsigned char)sweep->text[here])
                                 : OC_EDGE);

  // Threads that meet in a state have one future, so the first one takes it.
  OcThread *threads = sweep->threads, *survivors = sweep->spare_threads;
  if (may_end)
    threads[sweep->thread_count++] = (OcThread){here, regex->nfa_start};
  size_t end = OC_NO_MATCH, survivor_count = 0;
  for (size_t i = 0; i < sweep->thread_count; ++i)
    for (size_t depth = reach(sweep, threads[i].state, 0); depth > 0; ++*work) {
      uint32_t number = sweep->stack[--depth];
      const OcNfaState *state = &nfa[number];
      if (number == OC_NFA_MATCH)
        end = threads[i].end;
      else if (state->places & place)
        depth = reach(sweep, state->other, reach(sweep, state->next, depth));
      else if (!state->places && has_letter(sets + state->set, letter))
        survivors[survivor_count++] = (OcThread){threads[i].end, state->next};
    }
  sweep->threads = survivors;
  sweep->spare_threads = threads;
  sweep->thread_count = survivor_count;
  sweep->position = previous;
  return end;
}
