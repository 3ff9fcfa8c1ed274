// Lays out the `OcNgramTrie` of `runtime/text/ngram_trie.h`.

#pragma once

#include "dialects/Namespaces.h"

#include <vector>

namespace oc::frontend {

/// An n-gram's number is its position in `ngrams`, where shorter ones come
/// first. An empty one may be anywhere, and is never found. Refuses one that is
/// there twice.
std::vector<int64_t> packNgramTrie(ArrayRef<ArrayRef<int64_t>> ngrams);

} // namespace oc::frontend
