// The runtime lists the n-grams that each row has. Ordinary ops weigh their
// counts and scatter them into zeros, so that the dense result is written only
// once.

#include "frontend/builder/BuiltinCall.h"
#include "frontend/graph/Registry.h"
#include "frontend/ops/ml/Features.h"
#include "frontend/text/NgramTrie.h"

namespace oc::frontend {

/// The tokens of all n-grams, with strings as their numbers.
static Axes readTokenPool(Node &node, GraphBuilder &b, Tensor x) {
  if (!x.isString() && x.elementType() != b.int32Type() &&
      x.elementType() != b.int64Type())
    refuse("the input has type {0}, but must have strings, i32 or i64",
           x.elementType());
  Axes pool = node.integers("pool_int64s");
  SmallVector<StringRef> texts = node.texts("pool_strings");
  if (pool.empty() != x.isString() || texts.empty() == x.isString())
    refuse("an input of {0}, and no other pool",
           x.isString() ? "strings needs pool_strings"
                        : "integers needs pool_int64s");
  for (StringRef text : texts)
    pool.push_back(b.constantStrings.number(text));
  return pool;
}

/// The n-grams in the pool. Those of a length that is not counted are empty.
static std::vector<ArrayRef<int64_t>> splitTokenPool(Node &node,
                                                     ArrayRef<int64_t> pool) {
  int64_t shortest = node.integer("min_gram_length"),
          longest = node.integer("max_gram_length");
  if (shortest < 1 || longest < shortest)
    refuse(
        "min_gram_length is {0} and max_gram_length is {1}, but they must be "
        "positive and in order",
        shortest, longest);
  Axes starts = node.integers("ngram_counts");
  if (starts.empty())
    refuse("attribute 'ngram_counts' is missing or empty");
  starts.push_back(std::ssize(pool));
  std::vector<ArrayRef<int64_t>> ngrams;
  for (int64_t n = 1; n < std::ssize(starts); ++n) {
    int64_t begin = starts[n - 1], end = starts[n];
    if (begin < 0 || end < begin || end > std::ssize(pool) || (end - begin) % n)
      refuse(
          "ngram_counts has the {0}-grams from {1} to {2}, which is no whole "
          "number of them in a pool of {3}",
          n, begin, end, pool.size());
    for (; begin < end; begin += n)
      ngrams.push_back(pool.slice(begin, n < shortest || n > longest ? 0 : n));
  }
  return ngrams;
}

static void convertTfIdfVectorizer(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  b.require(x.rank() == 1 || x.rank() == 2,
            "the input has shape {}, but must have 1 or 2 axes", {x.shape()});
  node.text("mode");
  StringRef mode = node.choice("mode", {"TF", "IDF", "TFIDF"});
  int64_t mostSkips = node.integer("max_skip_count");
  if (mostSkips < 0)
    refuse("max_skip_count is {0}, but must not be negative", mostSkips);
  Axes pool = readTokenPool(node, b, x),
       columns = node.integers("ngram_indexes");
  std::vector<ArrayRef<int64_t>> ngrams = splitTokenPool(node, pool);
  if (columns.empty() || columns.size() < ngrams.size())
    refuse("ngram_indexes has {0} entries, but the pool has {1} n-grams",
           columns.size(), ngrams.size());
  for (int64_t column : columns)
    if (column < 0 || column >= nn::maxAxisSize)
      refuse("ngram_indexes has {0}, which is not a position on an axis",
             column);
  SmallVector<float> weights = node.reals("weights");
  if (!weights.empty() && weights.size() != columns.size())
    refuse("there are {0} weights, but {1} ngram_indexes", weights.size(),
           columns.size());

  Dim width = *llvm::max_element(columns) + 1;
  Shape shape = x.rank() == 2 ? Shape{x.size(0), width} : Shape{width};
  Tensor rows = x.rank() == 2 ? x : b.reshape(x, {1, x.numElements()});
  BuiltinCall call(b, "count_ngrams");
  Dim found = call.decidedSize();
  Tensor tallies =
      call.emit({rows, constantVector(b, packNgramTrie(ngrams))},
                nn::tensorType({found, 3}, b.int64Type()), mostSkips)[0];
  Tensor row = b.pick(tallies, 1, 0), ngram = b.pick(tallies, 1, 1),
         values = b.cast(b.pick(tallies, 1, 2), b.floatType());
  if (mode == "IDF")
    values = b.fullLike(values, 1);
  if (mode != "TF" && !weights.empty())
    values = b.mul(values, b.gather(constantVector(b, weights), ngram, 0));
  Tensor places = b.add(b.mul(row, b.index(width)),
                        b.gather(constantVector(b, columns), ngram, 0));
  // N-grams may share a column, where counts add up but presence does not.
  node.setOutput(
      b.reshape(b.scatter(b.full({nn::product(shape), 1}, b.floatType(), 0),
                          places, b.reshape(values, {found, 1}),
                          mode == "IDF" ? std::nullopt
                                        : std::optional(nn::Reduction::Sum)),
                shape));
}

void registerTfIdfVectorizer(Registry &registry) {
  registry.add("TfIdfVectorizer", 9, convertTfIdfVectorizer);
}

} // namespace oc::frontend
