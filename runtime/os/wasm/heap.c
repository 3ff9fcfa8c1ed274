// A context has few blocks and seldom changes them, so a list will do.

#include "runtime/os/wasm/heap.h"

#include "runtime/block.h"
#include "runtime/os/os.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE = 64 << 10 };

/// The line before each piece that is in use. They are listed by address.
typedef struct Piece {
  alignas(OC_CACHE_LINE) struct Piece *previous;
  struct Piece *next;
  uint64_t end;
} Piece;

/// It stands for all before the heap.
static Piece first;

static bool reach(uint64_t end) {
  uint64_t pages = (end + PAGE - 1) / PAGE,
           present = __builtin_wasm_memory_size(0);
  return end <= SIZE_MAX &&
         (pages <= present ||
          __builtin_wasm_memory_grow(0, (size_t)(pages - present)) != SIZE_MAX);
}

bool oc_open_heap(const void *weights, size_t bytes) {
  first.end = oc_align((uint64_t)(uintptr_t)weights + bytes, OC_CACHE_LINE);
  return reach(first.end);
}

void *oc_allocate(size_t bytes) {
  uint64_t needed = sizeof(Piece) + oc_align(bytes, OC_CACHE_LINE);
  Piece *before = &first;
  while (before->next && before->end + needed > (uintptr_t)before->next)
    before = before->next;
  if (!reach(before->end + needed))
    return NULL;
  Piece *piece = (Piece *)(uintptr_t)before->end;
  *piece = (Piece){before, before->next, before->end + needed};
  before->next = piece;
  if (piece->next)
    piece->next->previous = piece;
  return piece + 1;
}

void oc_release(void *memory) {
  if (!memory)
    return;
  Piece *piece = (Piece *)memory - 1;
  piece->previous->next = piece->next;
  if (piece->next)
    piece->next->previous = piece->previous;
}

void *calloc(size_t count, size_t size) {
  size_t bytes = 0;
  void *memory =
      __builtin_mul_overflow(count, size, &bytes) ? NULL : oc_allocate(bytes);
  return memory ? memset(memory, 0, bytes) : NULL;
}

void free(void *memory) { oc_release(memory); }
