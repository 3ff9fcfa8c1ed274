// ONNX Runtime's Tokenizer. The inputs of both functions are the strings, then
// the padding and perhaps two marks, and then each `OcRegex`. The parameter is
// the fewest characters that a token may have, which is positive.

#include "runtime/text/search.h"
#include "runtime/text/token_rows.h"

enum { FIRST_REGEX = 2 };

/// The position `count` characters after `position`, or one past the text's
/// end.
static size_t skip_characters(OcString text, size_t position, int64_t count) {
  for (; count > 0 && position < text.size; --count)
    position = oc_next_character(text.data, position);
  return count > 0 ? text.size + 1 : position;
}

static bool add_matches(OcTokenRows *rows, OcString text) {
  OcBuiltinCall *op = rows->op;
  OcSearch search = {op, op->inputs[FIRST_REGEX].data, text};
  int64_t fewest = op->parameters[0];
  // It moves along with `start`, so that no match that is too short is counted.
  size_t least_end = skip_characters(text, 0, fewest);
  for (size_t start = 0; least_end <= text.size;) {
    size_t end = oc_longest_match(&search, start);
    if (end == OC_UNDECIDED)
      return false;
    if (end == OC_NO_MATCH || end < least_end) {
      start = oc_next_character(text.data, start);
      least_end = skip_characters(text, least_end, 1);
      continue;
    }
    if (!oc_add_token(rows, text.data + start, end - start))
      return false;
    start = end;
    least_end = skip_characters(text, start, fewest);
  }
  return oc_end_search(&search);
}

/// A list of parts of a text, in a scratch area of its own.
typedef struct Pieces {
  size_t area;
  OcString *all;
  size_t count, capacity;
} Pieces;

/// Leaves out a piece that is too short to be a token.
static bool add_piece(OcBuiltinCall *op, Pieces *pieces, OcString piece) {
  if (skip_characters(piece, 0, op->parameters[0]) > piece.size)
    return true;
  if (pieces->count == pieces->capacity) {
    pieces->capacity = 2 * pieces->count + 1;
    pieces->all =
        oc_builtin_scratch(op, pieces->area, pieces->count * sizeof piece,
                           pieces->capacity * sizeof piece);
    if (!pieces->all)
      return false;
  }
  pieces->all[pieces->count++] = piece;
  return true;
}

/// Adds what lies between the matches. An empty one takes the character after
/// it.
static bool cut_at_matches(OcSearch search, Pieces *pieces) {
  OcString text = search.text;
  size_t kept = 0;
  for (size_t start = 0; (start = oc_next_start(&search, start)) < text.size;) {
    size_t end = oc_longest_match(&search, start),
           next = oc_next_character(text.data, start);
    if (end == OC_NO_MATCH) {
      start = next;
      continue;
    }
    if (end == OC_UNDECIDED ||
        !add_piece(search.op, pieces,
                   (OcString){text.data + kept, start - kept}))
      return false;
    kept = start = end > start ? end : next;
  }
  return add_piece(search.op, pieces,
                   (OcString){text.data + kept, text.size - kept}) &&
         oc_end_search(&search);
}

/// Each separator cuts the pieces that those before it have left, and sees each
/// as a whole text.
static bool add_separated(OcTokenRows *rows, OcString text, Pieces lists[2]) {
  OcBuiltinCall *op = rows->op;
  Pieces *pieces = &lists[0];
  pieces->count = 0;
  if (!add_piece(op, pieces, text))
    return false;
  for (size_t k = FIRST_REGEX; k < op->input_count; ++k) {
    Pieces *parts = &lists[pieces == &lists[0]];
    parts->count = 0;
    for (size_t i = 0; i < pieces->count; ++i)
      if (!cut_at_matches((OcSearch){op, op->inputs[k].data, pieces->all[i]},
                          parts))
        return false;
    pieces = parts;
  }
  for (size_t i = 0; i < pieces->count; ++i)
    if (!oc_add_token(rows, pieces->all[i].data, pieces->all[i].size))
      return false;
  return true;
}

static bool give_tokens(const OcTokenRows *rows) {
  const OcOperand *extras = &rows->op->inputs[1];
  const int32_t *numbers = extras->data;
  return oc_give_rows(rows, numbers[0], extras->count > 1 ? numbers + 1 : NULL);
}

/// The tokens are the leftmost longest matches.
OC_BUILTIN(match_tokens) {
  const int32_t *x = op->inputs[0].data;
  OcTokenRows rows = {op};
  for (int64_t i = 0; i < op->inputs[0].count; ++i)
    if (!add_matches(&rows, oc_string_at(op->pool, x[i])) || !oc_end_row(&rows))
      return false;
  return give_tokens(&rows);
}

/// The tokens are what the separators leave.
OC_BUILTIN(separate_tokens) {
  const int32_t *x = op->inputs[0].data;
  OcTokenRows rows = {op};
  Pieces lists[2] = {{OC_TOKEN_AREA + 1}, {OC_TOKEN_AREA + 2}};
  _Static_assert(OC_TOKEN_AREA + 2 < OC_SEARCH_AREA, "the areas must differ");
  for (int64_t i = 0; i < op->inputs[0].count; ++i)
    if (!add_separated(&rows, oc_string_at(op->pool, x[i]), lists) ||
        !oc_end_row(&rows))
      return false;
  return give_tokens(&rows);
}
