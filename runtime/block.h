// Memory that grows to the largest size asked of it, so that a call in the
// steady state allocates nothing.

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { OC_CACHE_LINE = 64 };
/// The largest block. Sizes have 64 bits until they are known to fit.
static const uint64_t OC_MOST_BYTES =
    sizeof(size_t) == 8 ? INT64_MAX / 2 : UINT32_MAX - 2 * OC_CACHE_LINE;

/// All zeros is an empty block.
typedef struct OcBlock {
  void *data;
  size_t capacity;
} OcBlock;

/// Makes `data` hold at least `bytes`, aligned to a cache line. The contents
/// are lost if it grows, and after a failure the block is empty. One that has
/// grown once may do so in every call, and so gets up to a quarter more.
bool oc_block_reserve(OcBlock *block, uint64_t bytes);
/// The same, but keeps the first `kept` bytes and leaves room to grow. After a
/// failure the block is as it was.
bool oc_block_extend(OcBlock *block, size_t kept, uint64_t bytes);

void oc_block_free(OcBlock *block);

static inline void oc_block_swap(OcBlock *a, OcBlock *b) {
  OcBlock first = *a;
  *a = *b;
  *b = first;
}

static inline uint64_t oc_align(uint64_t bytes, uint64_t alignment) {
  return (bytes + alignment - 1) / alignment * alignment;
}
