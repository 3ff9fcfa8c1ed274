// Memory that grows to the largest size asked of it, so that a call in the
// steady state allocates nothing.

#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { OC_CACHE_LINE = 64 };

/// All zeros is an empty block.
typedef struct OcBlock {
  void *data;
  size_t capacity;
} OcBlock;

/// Makes `data` hold at least `bytes`, aligned to a cache line. The contents
/// are lost if it grows, and after a failure the block is empty. One that has
/// grown once may do so in every call, and so gets a quarter more.
bool oc_block_reserve(OcBlock *block, size_t bytes);
/// The same, but keeps the first `kept` bytes and leaves room to grow. After a
/// failure the block is as it was.
bool oc_block_extend(OcBlock *block, size_t kept, size_t bytes);

void oc_block_free(OcBlock *block);

static inline void oc_block_swap(OcBlock *a, OcBlock *b) {
  OcBlock first = *a;
  *a = *b;
  *b = first;
}

/// Huge pages save a fault for each 4 KiB on first use, and TLB misses later.
/// This has no effect unless `data` starts on one.
void oc_prefer_huge_pages(const void *data, size_t bytes);

static inline size_t oc_align(size_t bytes, size_t alignment) {
  return (bytes + alignment - 1) / alignment * alignment;
}
