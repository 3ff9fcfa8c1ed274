// Reads memory as fast as a loop can.

#include <stddef.h>
#include <stdint.h>

#if defined(__AVX512F__)
enum { VECTOR = 64 };
#elif defined(__AVX2__)
enum { VECTOR = 32 };
#else
enum { VECTOR = 16 };
#endif
enum { LINE = 64 };

typedef uint64_t Words __attribute__((vector_size(VECTOR)));

/// The sum of the words in `streams` parts of `length` bytes, which it reads
/// side by side. It prefetches `ahead` bytes ahead, unless that is 0. `data`
/// and `length` are multiples of a cache line.
uint64_t read_memory(const char *data, size_t streams, size_t length,
                     size_t ahead) {
  Words sums = {0};
  for (size_t offset = 0; offset < length; offset += LINE)
    for (size_t stream = 0; stream < streams; ++stream) {
      const char *line = data + stream * length + offset;
      if (ahead)
        __builtin_prefetch(line + ahead);
      for (size_t part = 0; part < LINE / VECTOR; ++part)
        sums += ((const Words *)line)[part];
    }
  uint64_t sum = 0;
  for (size_t lane = 0; lane < VECTOR / sizeof sum; ++lane)
    sum += sums[lane];
  return sum;
}
