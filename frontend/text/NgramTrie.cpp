#include "frontend/text/NgramTrie.h"

#include "frontend/Refusal.h"
#include "runtime/text/ngram_trie.h"

#include "llvm/Support/xxhash.h"

namespace oc::frontend {

namespace {

class TrieBuilder {
public:
  explicit TrieBuilder(ArrayRef<ArrayRef<int64_t>> ngrams)
      : trie{.ngram_count = static_cast<uint32_t>(ngrams.size())},
        nextPrefix(ngrams.size()) {
    // It is the same in each build, and yet tokens cannot be chosen to collide.
    for (ArrayRef<int64_t> ngram : ngrams)
      trie.seed = oc_fold_product(
          trie.seed ^ llvm::xxh3_64bits(
                          {reinterpret_cast<const uint8_t *>(ngram.data()),
                           ngram.size() * sizeof(int64_t)}),
          0x9e3779b97f4a7c15);
  }

  /// No longer one must have been added.
  void add(ArrayRef<int64_t> ngram, uint32_t number) {
    uint32_t parent = 0;
    for (int64_t token : ngram.drop_back()) {
      uint32_t &node = childOf(parent, token);
      if (node == 0)
        node = nextPrefix++ << OC_NODE_FLAG_BITS;
      node |= OC_HAS_CHILDREN;
      parent = oc_as_parent(node);
    }
    uint32_t &node = childOf(parent, ngram.back());
    if (node != 0)
      refuse("n-grams {0} and {1} of the pool are the same",
             node >> OC_NODE_FLAG_BITS, number);
    node = number << OC_NODE_FLAG_BITS | OC_IS_NGRAM;
  }

  std::vector<int64_t> pack() const {
    size_t bytes = edges.size() * sizeof(OcTrieEdge);
    std::vector<int64_t> words((sizeof trie + bytes) / sizeof(int64_t));
    std::memcpy(words.data(), &trie, sizeof trie);
    std::memcpy(&words[sizeof trie / sizeof(int64_t)], edges.data(), bytes);
    return words;
  }

private:
  /// The caller must set one that is 0.
  uint32_t &childOf(uint32_t parent, int64_t token) {
    if (2 * (edgeCount + 1) > edges.size())
      grow();
    OcTrieEdge &edge = placeOf(parent, token);
    if (edge.child == 0) {
      edge = {token, parent};
      ++edgeCount;
    }
    return edge.child;
  }

  OcTrieEdge &placeOf(uint32_t parent, int64_t token) {
    return edges[oc_find_edge(&trie, edges.data(), parent, token)];
  }

  void grow() {
    std::vector<OcTrieEdge> old(2 * edges.size());
    edges.swap(old);
    trie.mask = edges.size() - 1;
    for (const OcTrieEdge &edge : old)
      if (edge.child != 0)
        placeOf(edge.parent, edge.token) = edge;
  }

  OcNgramTrie trie;
  std::vector<OcTrieEdge> edges{{}};
  size_t edgeCount = 0;
  uint32_t nextPrefix;
};

} // namespace

std::vector<int64_t> packNgramTrie(ArrayRef<ArrayRef<int64_t>> ngrams) {
  TrieBuilder builder(ngrams);
  for (auto [number, ngram] : llvm::enumerate(ngrams))
    if (!ngram.empty())
      builder.add(ngram, number);
  return builder.pack();
}

} // namespace oc::frontend
