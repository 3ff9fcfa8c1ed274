#include "runtime/block.h"

#include "runtime/os/os.h"

#include <string.h>

/// With 32 bits, what one block has to spare another may lack.
static const uint64_t MOST_SPARE_BYTES = OC_MOST_BYTES / 256;

static bool allocate(OcBlock *block, uint64_t bytes) {
  if (bytes > OC_MOST_BYTES)
    return false;
  size_t capacity = (size_t)oc_align(bytes + 1, OC_CACHE_LINE);
  void *data = oc_allocate(capacity);
  if (data)
    *block = (OcBlock){data, capacity};
  return data;
}

bool oc_block_reserve(OcBlock *block, uint64_t bytes) {
  if (block->data && bytes <= block->capacity)
    return true;
  uint64_t spare = bytes / 4 < MOST_SPARE_BYTES ? bytes / 4 : MOST_SPARE_BYTES,
           roomy = block->data ? bytes + spare : bytes;
  oc_block_free(block);
  return (roomy > bytes && allocate(block, roomy)) || allocate(block, bytes);
}

bool oc_block_extend(OcBlock *block, size_t kept, uint64_t bytes) {
  if (block->data && bytes <= block->capacity)
    return true;
  OcBlock larger = {0};
  if (bytes > OC_MOST_BYTES || !oc_block_reserve(&larger, bytes + kept))
    return false;
  if (kept > 0)
    memcpy(larger.data, block->data, kept);
  oc_block_free(block);
  *block = larger;
  return true;
}

void oc_block_free(OcBlock *block) {
  oc_release(block->data);
  *block = (OcBlock){0};
}
