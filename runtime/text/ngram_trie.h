// A vocabulary of n-grams as the compiler lays it out: a trie whose edges are
// in one hash table. It is C++ as well.

#pragma once

#include "runtime/text/layout.h"

// NOLINTBEGIN(modernize-*,performance-enum-size)

/// A node is four times the number of its n-gram, or of its prefix if it is no
/// n-gram, plus these flags. The root is 0, and the only node without any.
enum { OC_IS_NGRAM = 1, OC_HAS_CHILDREN = 2, OC_NODE_FLAG_BITS = 2 };

/// One whose `child` is 0 is free.
typedef struct OcTrieEdge {
  int64_t token;
  /// The parent's number plus 1, or 0 for the root.
  uint32_t parent;
  uint32_t child;
} OcTrieEdge;

/// After it come `mask + 1` edges, at most half of them used.
typedef struct OcNgramTrie {
  uint64_t seed;
  uint32_t mask, ngram_count;
} OcNgramTrie;

/// Where an edge is, or else the free place for it.
static inline uint32_t oc_find_edge(const OcNgramTrie *trie,
                                    const OcTrieEdge *edges, uint32_t parent,
                                    int64_t token) {
  uint64_t hash = oc_fold_product(
      oc_fold_product((uint64_t)token ^ trie->seed, 0x9e3779b97f4a7c15) +
          parent,
      0xbf58476d1ce4e5b9);
  uint32_t place = (uint32_t)hash & trie->mask;
  while (edges[place].child != 0 &&
         (edges[place].token != token || edges[place].parent != parent))
    place = (place + 1) & trie->mask;
  return place;
}

/// What the edges from a node have as their `parent`.
static inline uint32_t oc_as_parent(uint32_t node) {
  return (node >> OC_NODE_FLAG_BITS) + 1;
}

// NOLINTEND(modernize-*,performance-enum-size)
