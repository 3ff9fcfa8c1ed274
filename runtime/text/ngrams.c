#include "runtime/text/builtin.h"
#include "runtime/text/ngram_trie.h"

enum { WORK_PER_LOOKUP = 30, FIRST_CAPACITY = 256 };
enum { LATEST_AREA, TALLY_AREA };

/// How often an n-gram is in a row.
typedef struct Tally {
  int64_t row, ngram, count;
} Tally;

typedef struct Counter {
  OcBuiltinCall *op;
  const OcNgramTrie *trie;
  Tally *tallies;
  size_t count, capacity;
  /// The row that is being read, and how many tallies those before it have.
  int64_t row;
  size_t earlier;
  /// For each n-gram, one more than the place of its last tally.
  size_t *latest;
} Counter;

static bool count_ngram(Counter *counter, uint32_t ngram) {
  size_t *latest = &counter->latest[ngram];
  if (*latest > counter->earlier) {
    ++counter->tallies[*latest - 1].count;
    return true;
  }
  if (counter->count == counter->capacity) {
    counter->capacity = 2 * counter->count + FIRST_CAPACITY;
    counter->tallies = oc_builtin_scratch(counter->op, TALLY_AREA,
                                          counter->count * sizeof(Tally),
                                          counter->capacity * sizeof(Tally));
    if (!counter->tallies)
      return false;
  }
  counter->tallies[counter->count] = (Tally){counter->row, ngram, 1};
  *latest = ++counter->count;
  return true;
}

static int64_t token_at(const OcOperand *tokens, int64_t i) {
  return tokens->width == sizeof(int32_t) ? ((const int32_t *)tokens->data)[i]
                                          : ((const int64_t *)tokens->data)[i];
}

/// Sets `*node` to the child for `token`, or to 0, and counts it if it is an
/// n-gram.
static inline bool descend(Counter *counter, uint32_t parent, int64_t token,
                           uint32_t *node) {
  const OcTrieEdge *edges = (const OcTrieEdge *)(counter->trie + 1);
  *node = edges[oc_find_edge(counter->trie, edges, parent, token)].child;
  return !(*node & OC_IS_NGRAM) ||
         count_ngram(counter, *node >> OC_NODE_FLAG_BITS);
}

/// Counts the n-grams among the tokens `[begin, end)`.
static bool count_row(Counter *counter, int64_t begin, int64_t end) {
  const OcOperand *tokens = &counter->op->inputs[0];
  int64_t most_skips = counter->op->parameters[0];
  for (int64_t start = begin; start < end; ++start) {
    int64_t token = token_at(tokens, start), lookups = 1;
    uint32_t first = 0;
    if (!descend(counter, 0, token, &first))
      return false;
    // Short rows end in a long run of padding.
    while (!first && start + 1 < end && token_at(tokens, start + 1) == token)
      ++start;
    for (int64_t step = 1; first & OC_HAS_CHILDREN && step - 1 <= most_skips &&
                           start + step < end;
         ++step) {
      uint32_t node = first;
      for (int64_t i = start + step; node & OC_HAS_CHILDREN && i < end;
           i += step, ++lookups)
        if (!descend(counter, oc_as_parent(node), token_at(tokens, i), &node))
          return false;
    }
    if (!oc_builtin_goes_on(counter->op, WORK_PER_LOOKUP * lookups))
      return false;
  }
  return true;
}

/// Finds the n-grams of an `OcNgramTrie` in each row of a matrix of integers or
/// strings. Their tokens are evenly spaced, with at most the parameter between
/// two. The result has a `Tally` for each n-gram that a row has.
OC_BUILTIN(count_ngrams) {
  Counter counter = {op, op->inputs[1].data};
  size_t bytes = (counter.trie->ngram_count + 1) * sizeof *counter.latest;
  counter.latest = oc_builtin_scratch(op, LATEST_AREA, 0, bytes);
  if (!counter.latest)
    return false;
  memset(counter.latest, 0, bytes);
  int64_t width = op->inputs[0].shape[1];
  for (int64_t i = 0; i < op->inputs[0].count; i += width, ++counter.row) {
    counter.earlier = counter.count;
    if (!count_row(&counter, i, i + width))
      return false;
  }
  op->results[0].shape[0] = (int64_t)counter.count;
  Tally *tallies = oc_builtin_result(op, 0);
  if (tallies && counter.count > 0)
    memcpy(tallies, counter.tallies, counter.count * sizeof(Tally));
  return tallies != NULL;
}
