#include "runtime/text/builtin.h"

enum { WORK_PER_JOIN = 50 };

/// Joins the strings at each position of two inputs of the result's shape.
OC_BUILTIN(concat) {
  const int32_t *x = op->inputs[0].data, *y = op->inputs[1].data;
  int32_t *joined = oc_builtin_result(op, 0);
  if (!joined)
    return false;
  for (int64_t i = 0; i < op->results[0].count; ++i) {
    OcString first = oc_string_at(op->pool, x[i]),
             second = oc_string_at(op->pool, y[i]);
    size_t size = first.size + second.size;
    char *text = oc_draft_string(op->pool, size);
    if (!text)
      return false;
    memcpy(text, first.data, first.size);
    memcpy(text + first.size, second.data, second.size);
    joined[i] = oc_intern(op->pool, text, size);
    if (joined[i] < 0 || !oc_builtin_goes_on(op, WORK_PER_JOIN + (int64_t)size))
      return false;
  }
  return true;
}
