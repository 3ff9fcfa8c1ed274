#include "runtime/text/token_rows.h"

enum { END_OF_ROW = -1, FIRST_CAPACITY = 256, WORK_PER_TOKEN = 50 };

static bool append_number(OcTokenRows *rows, int32_t number) {
  if (rows->count == rows->capacity) {
    rows->capacity = 2 * rows->count + FIRST_CAPACITY;
    rows->numbers =
        oc_builtin_scratch(rows->op, OC_TOKEN_AREA, rows->count * sizeof number,
                           rows->capacity * sizeof number);
    if (!rows->numbers)
      return false;
  }
  rows->numbers[rows->count++] = number;
  return oc_builtin_goes_on(rows->op, WORK_PER_TOKEN);
}

bool oc_add_token(OcTokenRows *rows, const char *data, size_t size) {
  int32_t unknown = 0;
  int32_t *number = size == 1 ? &rows->ascii[(unsigned char)*data] : &unknown;
  if (*number == 0)
    *number = oc_intern(rows->op->pool, data, size);
  return *number >= 0 && append_number(rows, *number);
}

bool oc_end_row(OcTokenRows *rows) {
  if (rows->longest_row < rows->count - rows->row_start)
    rows->longest_row = rows->count - rows->row_start;
  rows->row_start = rows->count + 1;
  return append_number(rows, END_OF_ROW);
}

bool oc_give_rows(const OcTokenRows *rows, int32_t padding,
                  const int32_t *marks) {
  if (rows->longest_row == 0)
    marks = NULL;
  size_t width = rows->longest_row + (marks ? 2 : 0);
  OcOperand *result = &rows->op->results[0];
  result->shape[result->rank - 1] = (int64_t)width;
  int32_t *next = oc_builtin_result(rows->op, 0);
  if (!next)
    return false;
  for (size_t i = 0; i < rows->count; ++i) {
    int32_t *end = next + width;
    if (marks)
      *next++ = marks[0];
    while (rows->numbers[i] != END_OF_ROW)
      *next++ = rows->numbers[i++];
    if (marks)
      *next++ = marks[1];
    while (next < end)
      *next++ = padding;
    if (!oc_builtin_goes_on(rows->op, (int64_t)width))
      return false;
  }
  return true;
}
