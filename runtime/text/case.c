#include "runtime/text/builtin.h"
#include "runtime/text/characters.h"

enum { WORK_PER_TEXT = 50, WORK_PER_BYTE = 3 };

/// Adds to each code point its value in the character map that is the second
/// input. That at most doubles the bytes of a character.
OC_BUILTIN(change_case) {
  const int32_t *x = op->inputs[0].data;
  const uint32_t *shifts = op->inputs[1].data;
  int32_t *changed = oc_builtin_result(op, 0);
  if (!changed)
    return false;
  for (int64_t i = 0; i < op->inputs[0].count; ++i) {
    OcString text = oc_string_at(op->pool, x[i]);
    char *draft = oc_draft_string(op->pool, 2 * text.size), *end = draft;
    if (!draft)
      return false;
    uint32_t any_shift = 0;
    for (size_t position = 0; position < text.size;) {
      uint32_t c = oc_read_character(text.data, &position),
               shift = oc_map_character(shifts, c);
      any_shift |= shift;
      end = oc_write_character(end, c + shift);
    }
    changed[i] =
        any_shift ? oc_intern(op->pool, draft, (size_t)(end - draft)) : x[i];
    if (changed[i] < 0 ||
        !oc_builtin_goes_on(op,
                            WORK_PER_TEXT + WORK_PER_BYTE * (int64_t)text.size))
      return false;
  }
  return true;
}
