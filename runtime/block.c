#include "runtime/block.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

void oc_prefer_huge_pages(const void *data, size_t bytes) {
  if (bytes >= HUGE_PAGE && (uintptr_t)data % HUGE_PAGE == 0)
    madvise((void *)data, bytes, MADV_HUGEPAGE);
}

static bool allocate(OcBlock *block, size_t bytes) {
  if (bytes > PTRDIFF_MAX / 2)
    return false;
  bool huge = bytes >= HUGE_PAGE;
  size_t capacity = oc_align(bytes + 1, OC_CACHE_LINE);
  void *data = NULL;
  if (posix_memalign(&data, huge ? HUGE_PAGE : OC_CACHE_LINE, capacity) != 0)
    return false;
  oc_prefer_huge_pages(data, capacity);
  *block = (OcBlock){data, capacity};
  return true;
}

bool oc_block_reserve(OcBlock *block, size_t bytes) {
  if (block->data && bytes <= block->capacity)
    return true;
  size_t roomy = block->data ? bytes + bytes / 4 : bytes;
  oc_block_free(block);
  return (roomy > bytes && allocate(block, roomy)) || allocate(block, bytes);
}

bool oc_block_extend(OcBlock *block, size_t kept, size_t bytes) {
  if (block->data && bytes <= block->capacity)
    return true;
  OcBlock larger = {0};
  if (bytes > PTRDIFF_MAX / 2 || !oc_block_reserve(&larger, bytes + kept))
    return false;
  if (kept > 0)
    memcpy(larger.data, block->data, kept);
  oc_block_free(block);
  *block = larger;
  return true;
}

void oc_block_free(OcBlock *block) {
  free(block->data);
  *block = (OcBlock){0};
}
