#include "runtime/text/search.h"

enum { WORK_PER_VISIT = 12 };

/// One step of a sweep, or `OC_UNDECIDED` if the call has been cancelled.
static size_t take_step(OcBuiltinCall *op, OcSweep *sweep, bool may_end) {
  size_t visits = 1, end = oc_step_back(sweep, may_end, &visits);
  return oc_builtin_goes_on(op, WORK_PER_VISIT * (int64_t)visits)
             ? end
             : OC_UNDECIDED;
}

bool oc_sweep_rest(OcSearch *search, size_t start) {
  OcString text = search->text;
  size_t *ends = oc_builtin_scratch(search->op, OC_SEARCH_AREA, 0,
                                    ((uint64_t)text.size + 1) * sizeof *ends +
                                        oc_sweep_bytes(search->regex));
  if (!ends)
    return false;
  OcSweep sweep =
      oc_begin_sweep(search->regex, text.data, text.size, ends + text.size + 1);
  for (size_t position = SIZE_MAX; position > start;) {
    position = sweep.position;
    ends[position] = take_step(search->op, &sweep, /*may_end=*/true);
    if (ends[position] == OC_UNDECIDED)
      return false;
  }
  search->ends = ends;
  return true;
}

/// The text's size if all of it matches, or `OC_UNDECIDED` after failing the
/// call.
static size_t sweep_whole(const OcSearch *search) {
  void *memory = oc_builtin_scratch(search->op, OC_SEARCH_AREA, 0,
                                    oc_sweep_bytes(search->regex));
  if (!memory)
    return OC_UNDECIDED;
  OcString text = search->text;
  OcSweep sweep = oc_begin_sweep(search->regex, text.data, text.size, memory);
  do {
    size_t position = sweep.position,
           end = take_step(search->op, &sweep, position == text.size);
    if (position == 0 || end == OC_UNDECIDED)
      return end;
  } while (sweep.thread_count > 0);
  return OC_NO_MATCH;
}

/// Whether all of each string matches the `OcRegex` that is the second input.
OC_BUILTIN(full_match) {
  const int32_t *x = op->inputs[0].data;
  bool *matches = oc_builtin_result(op, 0);
  if (!matches)
    return false;
  for (int64_t i = 0; i < op->inputs[0].count; ++i) {
    OcString text = oc_string_at(op->pool, x[i]);
    OcSearch search = {op, op->inputs[1].data, text};
    size_t end =
        oc_run_dfa(search.regex, text.data, text.size, 0, &search.bytes_read);
    if (end == OC_UNDECIDED)
      end = sweep_whole(&search);
    if (end == OC_UNDECIDED || !oc_end_search(&search))
      return false;
    matches[i] = end == text.size;
  }
  return true;
}
