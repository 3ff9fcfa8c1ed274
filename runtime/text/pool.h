// The strings of a call, and their numbers.
//
// Equal strings have one number. The empty one has 0, the model's constants
// have the next, and each new string gets the one after the last. All are valid
// UTF-8, have a zero byte after them, and stay where they are until the call
// after this one has succeeded.

#pragma once

#include "runtime/call.h"
#include "runtime/text/layout.h"

enum { OC_TEXT_CHUNKS = 36, OC_SCRATCH_AREAS = 4 };

/// The context's last blocks, which it frees as it does the others.
typedef struct OcTextMemory {
  /// The `OcStringPool`.
  OcBlock pool;
  /// An `OcString` for each new string, and the hash table of those.
  OcBlock entries, slots, spare_slots;
  /// Their texts, in chunks that double in size. Calls take turns with the two
  /// sets, so that one's outputs can be the next one's inputs.
  OcBlock chunks[2][OC_TEXT_CHUNKS];
  /// The numbers of the inputs' strings.
  OcBlock inputs;
  /// For the operator that is running.
  OcBlock operands, scratch[OC_SCRATCH_AREAS];
} OcTextMemory;

typedef struct OcStringPool {
  OcCall *call;
  OcTextMemory *memory;
  /// The parts of the `OcConstantStrings`.
  OcConstantStrings constants;
  const uint32_t *constant_offsets;
  const int32_t *constant_slots;
  const char *constant_texts;
  /// The number that the next new string gets.
  uint32_t count;
  /// Of the table of new strings. The seed is the context's secret.
  size_t slot_count;
  uint64_t seed;
  /// This call's set of chunks, the first of them that it has not used, and the
  /// free part of the last that it has.
  uint32_t turn, next_chunk;
  char *free;
  size_t room;
} OcStringPool;

/// Gives the context's pool, with only `constants` in it, or null after failing
/// the call.
OcStringPool *oc_open_pool(OcCall *call, const OcConstantStrings *constants);

static inline OcTextMemory *oc_text_memory(const OcCall *call) {
  return (OcTextMemory *)(call->blocks + oc_program(call)->block_count -
                          OC_TEXT_BLOCKS);
}

/// The pool that the call has opened.
static inline OcStringPool *oc_string_pool(const OcCall *call) {
  return oc_text_memory(call)->pool.data;
}

/// A number that no string has gives the empty one.
static inline OcString oc_string_at(const OcStringPool *pool, int32_t number) {
  uint32_t n = (uint32_t)number < pool->count ? (uint32_t)number : 0;
  if (n >= pool->constants.count)
    return ((const OcString *)
                pool->memory->entries.data)[n - pool->constants.count];
  const uint32_t *offset = pool->constant_offsets + n;
  return (OcString){pool->constant_texts + offset[0],
                    offset[1] - offset[0] - 1};
}

/// The number of a text if it is one of the model's constants, or else -1.
int32_t oc_find_constant(const OcStringPool *pool, const char *data,
                         size_t size);

/// The number of a text, which is copied if it is new, or -1 after failing the
/// call. It must be valid UTF-8.
int32_t oc_intern(OcStringPool *pool, const char *data, size_t size);

/// Memory in which to write a text of at most `capacity` bytes, or null after
/// failing the call. Interning that text copies nothing, and interning another
/// overwrites it.
char *oc_draft_string(OcStringPool *pool, size_t capacity);
