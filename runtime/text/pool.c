#include "runtime/text/pool.h"

#include "runtime/os/os.h"

_Static_assert(sizeof(OcTextMemory) == OC_TEXT_BLOCKS * sizeof(OcBlock),
               "the compiler counts the blocks");

enum { FIRST_CHUNK_BYTES = 4096, FIRST_SLOT_COUNT = 32 };

/// One that is free has the number 0.
typedef struct Slot {
  uint32_t hash;
  int32_t number;
} Slot;

static uint64_t secret_seed(const OcStringPool *pool) {
  uint64_t seed = (uintptr_t)pool ^ (uint64_t)oc_nanoseconds();
  return oc_fold_product(oc_entropy() ^ seed, 0x9e3779b97f4a7c15);
}

OcStringPool *oc_open_pool(OcCall *call, const OcConstantStrings *constants) {
  OcTextMemory *memory = oc_text_memory(call);
  OcStringPool *pool = memory->pool.data;
  if (!pool) {
    if (!oc_block_reserve(&memory->pool, sizeof *pool))
      return oc_out_of_memory(call, sizeof *pool);
    pool = memory->pool.data;
    const uint32_t *offsets = (const uint32_t *)(constants + 1);
    const int32_t *slots = (const int32_t *)(offsets + constants->count + 1);
    *pool = (OcStringPool){.call = call,
                           .memory = memory,
                           .constants = *constants,
                           .constant_offsets = offsets,
                           .constant_slots = slots,
                           .constant_texts =
                               (const char *)(slots + constants->mask + 1),
                           .seed = secret_seed(pool)};
  }
  // The table begins small again, so that clearing it costs what this call
  // needs and not what an earlier one did.
  pool->count = constants->count;
  pool->slot_count = 0;
  pool->next_chunk = 0;
  pool->room = 0;
  return pool;
}

static bool has_text(const OcStringPool *pool, int32_t number, const char *data,
                     size_t size) {
  OcString known = oc_string_at(pool, number);
  return known.size == size && memcmp(known.data, data, size) == 0;
}

int32_t oc_find_constant(const OcStringPool *pool, const char *data,
                         size_t size) {
  if (size == 0)
    return 0;
  if (pool->constants.count == 1)
    return -1;
  for (uint32_t i = oc_hash_text(pool->constants.seed, data, size);; ++i) {
    int32_t number = pool->constant_slots[i & pool->constants.mask];
    if (number == 0)
      return -1;
    if (has_text(pool, number, data, size))
      return number;
  }
}

char *oc_draft_string(OcStringPool *pool, size_t capacity) {
  if (capacity < pool->room)
    return pool->free;
  for (uint32_t k = pool->next_chunk; k < OC_TEXT_CHUNKS; ++k) {
    uint64_t bytes = (uint64_t)FIRST_CHUNK_BYTES << k;
    if (capacity >= bytes)
      continue;
    OcBlock *chunk = &pool->memory->chunks[pool->turn][k];
    if (!oc_block_reserve(chunk, bytes))
      return oc_out_of_memory(pool->call, bytes);
    pool->next_chunk = k + 1;
    pool->room = bytes;
    return pool->free = chunk->data;
  }
  return oc_out_of_memory(pool->call, capacity);
}

/// Makes the table larger, with room for as many entries as fill half of it.
static bool grow_table(OcStringPool *pool) {
  OcTextMemory *memory = pool->memory;
  size_t count = pool->slot_count ? 2 * pool->slot_count : FIRST_SLOT_COUNT,
         bytes = count * sizeof(Slot);
  if (!oc_block_reserve(&memory->spare_slots, bytes) ||
      !oc_block_extend(&memory->entries,
                       pool->slot_count / 2 * sizeof(OcString),
                       count / 2 * sizeof(OcString)))
    return oc_out_of_memory(pool->call, bytes);
  const Slot *old = memory->slots.data;
  Slot *slots = memset(memory->spare_slots.data, 0, bytes);
  for (size_t i = 0; i < pool->slot_count; ++i) {
    if (old[i].number == 0)
      continue;
    size_t place = old[i].hash;
    while (slots[place & (count - 1)].number != 0)
      ++place;
    slots[place & (count - 1)] = old[i];
  }
  oc_block_swap(&memory->slots, &memory->spare_slots);
  pool->slot_count = count;
  return true;
}

/// Keeps a new text, and gives its number or -1.
static int32_t add_string(OcStringPool *pool, const char *data, size_t size) {
  if (pool->count == INT32_MAX) {
    oc_message_add(oc_fail_call(pool->call, OC_OUT_OF_MEMORY),
                   "cannot hold more than %d different strings", INT32_MAX);
    return -1;
  }
  char *text = oc_draft_string(pool, size);
  if (!text)
    return -1;
  if (text != data)
    memmove(text, data, size);
  text[size] = '\0';
  pool->free += size + 1;
  pool->room -= size + 1;
  OcString *entries = pool->memory->entries.data;
  entries[pool->count - pool->constants.count] = (OcString){text, size};
  return (int32_t)pool->count++;
}

int32_t oc_intern(OcStringPool *pool, const char *data, size_t size) {
  int32_t number = oc_find_constant(pool, data, size);
  if (number >= 0)
    return number;
  if (pool->count - pool->constants.count == pool->slot_count / 2 &&
      !grow_table(pool))
    return -1;
  uint32_t hash = oc_hash_text(pool->seed, data, size);
  Slot *slots = pool->memory->slots.data;
  for (size_t i = hash;; ++i) {
    Slot *slot = &slots[i & (pool->slot_count - 1)];
    if (slot->number == 0) {
      number = add_string(pool, data, size);
      if (number >= 0)
        *slot = (Slot){hash, number};
      return number;
    }
    if (slot->hash == hash && has_text(pool, slot->number, data, size))
      return slot->number;
  }
}
