// Austin Appleby's MurmurHash3, in its form for 32 bits.

#include "runtime/text/builtin.h"

enum { WORK_PER_HASH = 20 };

static uint32_t scramble(uint32_t word) {
  return __builtin_rotateleft32(word * 0xcc9e2d51U, 15) * 0x1b873593U;
}

/// Words are little-endian, as on every target.
static uint32_t murmur(OcString key, uint32_t hash) {
  size_t done = 0;
  uint32_t word = 0;
  for (; key.size - done >= sizeof word; done += sizeof word) {
    memcpy(&word, key.data + done, sizeof word);
    hash = __builtin_rotateleft32(hash ^ scramble(word), 13) * 5 + 0xe6546b64U;
  }
  word = 0;
  memcpy(&word, key.data + done, key.size - done);
  hash ^= scramble(word) ^ (uint32_t)key.size;
  hash = (hash ^ hash >> 16) * 0x85ebca6bU;
  hash = (hash ^ hash >> 13) * 0xc2b2ae35U;
  return hash ^ hash >> 16;
}

/// Hashes the bytes of each element. The parameters are the seed, and whether
/// the elements are strings.
OC_BUILTIN(murmur_hash) {
  const OcOperand *x = &op->inputs[0];
  uint32_t *hashes = oc_builtin_result(op, 0);
  if (!hashes)
    return false;
  for (int64_t i = 0; i < x->count; ++i) {
    OcString key =
        op->parameters[1]
            ? oc_string_at(op->pool, ((const int32_t *)x->data)[i])
            : (OcString){(const char *)x->data + i * x->width, x->width};
    hashes[i] = murmur(key, (uint32_t)op->parameters[0]);
    if (!oc_builtin_goes_on(op, WORK_PER_HASH + (int64_t)key.size))
      return false;
  }
  return true;
}
