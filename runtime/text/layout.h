// What the compiler lays out for this part of the runtime. It is C++ as well.

#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

// NOLINTBEGIN(modernize-*,performance-enum-size)

/// How many of a context's blocks hold its strings. They are the last ones.
enum { OC_TEXT_BLOCKS = 82 };

/// The model's constant strings, among its weights. After it come:
///
/// - `count + 1` offsets of `uint32_t`, where the texts begin and the last
/// ends;
/// - `mask + 1` slots of `int32_t`, at most half of them used. The number of
///   each string but the empty one is in the first that was 0, from its hash
///   on;
/// - the texts, with a zero byte after each.
typedef struct OcConstantStrings {
  uint64_t seed;
  uint32_t count, mask;
} OcConstantStrings;

static inline uint64_t oc_fold_product(uint64_t a, uint64_t b) {
  __uint128_t product = (__uint128_t)a * b;
  return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t oc_load_bytes(const char *data, size_t count) {
  uint64_t word = 0;
  memcpy(&word, data, count);
  return word;
}

/// `size` is not 0. The seed enters both factors of each product, so texts that
/// collide cannot be chosen without it.
static inline uint32_t oc_hash_text(uint64_t seed, const char *data,
                                    size_t size) {
  uint64_t state = oc_fold_product(seed ^ size, 0x9e3779b97f4a7c15);
  const char *end = data + size;
  for (; end - data > 16; data += 16)
    state = oc_fold_product(oc_load_bytes(data, 8) ^ seed,
                            oc_load_bytes(data + 8, 8) ^ state);
  // Two words that may overlap cover the rest.
  uint64_t first = 0, last = 0;
  if (end - data >= 8) {
    first = oc_load_bytes(data, 8);
    last = oc_load_bytes(end - 8, 8);
  } else if (end - data >= 4) {
    first = oc_load_bytes(data, 4);
    last = oc_load_bytes(end - 4, 4);
  } else {
    first = oc_load_bytes(data, 1) << 8 | oc_load_bytes(end - 1, 1);
    last = oc_load_bytes(data + (end - data) / 2, 1);
  }
  return (uint32_t)oc_fold_product(oc_fold_product(first ^ seed, last ^ state),
                                   0xbf58476d1ce4e5b9);
}

// NOLINTEND(modernize-*,performance-enum-size)
