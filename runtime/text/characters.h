// Code points in valid UTF-8, and the tables that the compiler makes over them.
// It is C++ as well.

#pragma once

#include <stddef.h>
#include <stdint.h>

// NOLINTBEGIN(modernize-*,performance-enum-size)

/// A character map gives a word for each code point. It has:
///
/// - the values of ASCII;
/// - at `OC_MAP_LAST`, a code point whose value all after it share;
/// - from `OC_MAP_INDEX`, for each block of code points up to that one, where
///   its values are. Equal blocks are stored once.
enum {
  OC_ASCII = 128,
  OC_MAP_LAST = OC_ASCII,
  OC_MAP_INDEX,
  OC_MAP_BLOCK = 64
};

static inline uint32_t oc_map_character(const uint32_t *map, uint32_t c) {
  if (c < OC_ASCII)
    return map[c];
  if (c > map[OC_MAP_LAST])
    c = map[OC_MAP_LAST];
  return map[map[OC_MAP_INDEX + c / OC_MAP_BLOCK] + c % OC_MAP_BLOCK];
}

/// Gives the code point at `*position`, and moves that past it.
static inline uint32_t oc_read_character(const char *text, size_t *position) {
  uint32_t c = (unsigned char)text[(*position)++];
  if (c < OC_ASCII)
    return c;
  int rest = 1 + (c >= 0xE0) + (c >= 0xF0);
  for (c &= 0x3FU >> rest; rest > 0; --rest)
    c = c << 6 | (text[(*position)++] & 0x3FU);
  return c;
}

/// Where the character after the one at `position` begins.
static inline size_t oc_next_character(const char *text, size_t position) {
  oc_read_character(text, &position);
  return position;
}

/// Where the character before `position` begins.
static inline size_t oc_previous_character(const char *text, size_t position) {
  do
    --position;
  while ((text[position] & 0xC0) == 0x80);
  return position;
}

/// Gives the end of what it has written.
static inline char *oc_write_character(char *text, uint32_t c) {
  if (c < OC_ASCII) {
    *text = (char)c;
    return text + 1;
  }
  int rest = 1 + (c >= 0x800) + (c >= 0x10000);
  *text++ = (char)(0xFF80U >> rest | c >> 6 * rest);
  while (rest-- > 0)
    *text++ = (char)(0x80 | (c >> 6 * rest & 0x3F));
  return text;
}

// NOLINTEND(modernize-*,performance-enum-size)
