// StringSplit. Both functions give the parts of each string, and their count as
// `int64_t`. The parameter is the most splits, and is negative for no limit.

#include "runtime/text/token_rows.h"

/// Adds the parts of a text.
typedef bool Splitter(OcTokenRows *rows, OcString text, int64_t splits);

static bool split_all(OcBuiltinCall *op, Splitter *split) {
  const int32_t *x = op->inputs[0].data;
  int64_t *counts = oc_builtin_result(op, 1);
  if (!counts)
    return false;
  OcTokenRows rows = {op};
  for (int64_t i = 0; i < op->inputs[0].count; ++i) {
    OcString text = oc_string_at(op->pool, x[i]);
    if (text.size > 0 && !split(&rows, text, op->parameters[0]))
      return false;
    counts[i] = (int64_t)(rows.count - rows.row_start);
    if (!oc_end_row(&rows) || !oc_builtin_goes_on(op, (int64_t)text.size))
      return false;
  }
  return oc_give_rows(&rows, /*padding=*/0, /*marks=*/NULL);
}

static bool split_at_delimiter(OcTokenRows *rows, OcString text,
                               int64_t splits) {
  OcString delimiter =
      oc_string_at(rows->op->pool, *(const int32_t *)rows->op->inputs[1].data);
  const char *rest = text.data, *end = rest + text.size;
  for (int64_t done = 0; done != splits; ++done) {
    const char *found =
        memmem(rest, (size_t)(end - rest), delimiter.data, delimiter.size);
    if (!found)
      break;
    if (!oc_add_token(rows, rest, (size_t)(found - rest)))
      return false;
    rest = found + delimiter.size;
  }
  return oc_add_token(rows, rest, (size_t)(end - rest));
}

/// The second input is the delimiter, which is not empty.
OC_BUILTIN(split) { return split_all(op, split_at_delimiter); }

/// The end of the run from `position` of characters that `map` gives `value`.
static size_t skip_run(const uint32_t *map, uint32_t value, OcString text,
                       size_t position) {
  for (size_t next = position;
       position < text.size &&
       oc_map_character(map, oc_read_character(text.data, &next)) == value;)
    position = next;
  return position;
}

static bool split_at_spaces(OcTokenRows *rows, OcString text, int64_t splits) {
  const uint32_t *is_space = rows->op->inputs[1].data;
  size_t next = skip_run(is_space, true, text, 0);
  for (int64_t done = 0; next < text.size; ++done) {
    size_t start = next, end = 0;
    // After the last split, the part takes in all words that are left.
    do {
      end = skip_run(is_space, false, text, next);
      next = skip_run(is_space, true, text, end);
    } while (done == splits && next < text.size);
    if (!oc_add_token(rows, text.data + start, end - start))
      return false;
  }
  return true;
}

/// The second input is a character map that is 1 for white space.
OC_BUILTIN(split_words) { return split_all(op, split_at_spaces); }
