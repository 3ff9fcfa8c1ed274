#include "runtime/text/builtin.h"

#include <stdlib.h>

enum { WORK_PER_RANK = 500 };

typedef struct Placed {
  OcString text;
  int64_t position;
} Placed;

/// The order of UTF-8's bytes is that of its code points.
static int compare_texts(const void *first, const void *second) {
  OcString a = ((const Placed *)first)->text,
           b = ((const Placed *)second)->text;
  if (a.data == b.data)
    return 0;
  int order = memcmp(a.data, b.data, a.size < b.size ? a.size : b.size);
  return order != 0 ? order : a.size < b.size ? -1 : 1;
}

/// For each string, how many different ones of the input are before it in the
/// order of their texts, as `int32_t`.
OC_BUILTIN(rank) {
  const int32_t *x = op->inputs[0].data;
  int64_t count = op->inputs[0].count;
  int32_t *ranks = oc_builtin_result(op, 0);
  Placed *all =
      ranks ? oc_builtin_scratch(op, 0, 0, (uint64_t)count * sizeof *all)
            : NULL;
  if (!all)
    return false;
  for (int64_t i = 0; i < count; ++i)
    all[i] = (Placed){oc_string_at(op->pool, x[i]), i};
  qsort(all, (size_t)count, sizeof *all, compare_texts);
  int32_t rank = 0;
  for (int64_t i = 0; i < count; ++i) {
    rank += i > 0 && all[i].text.data != all[i - 1].text.data;
    ranks[all[i].position] = rank;
  }
  return oc_builtin_goes_on(op, count * WORK_PER_RANK);
}
