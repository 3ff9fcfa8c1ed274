// The parts of the C library that the runtime calls and that need no host.
// Copying and filling are instructions.

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int memcmp(const void *a, const void *b, size_t bytes) {
  const unsigned char *x = a, *y = b;
  for (size_t i = 0; i < bytes; ++i)
    if (x[i] != y[i])
      return x[i] - y[i];
  return 0;
}

size_t strlen(const char *text) {
  size_t length = 0;
  while (text[length])
    ++length;
  return length;
}

int strcmp(const char *a, const char *b) { return memcmp(a, b, strlen(a) + 1); }

static void swap(char *a, char *b, size_t size) {
  for (size_t i = 0; i < size; ++i) {
    char first = a[i];
    a[i] = b[i];
    b[i] = first;
  }
}

/// A heapsort, which no input makes slow.
void qsort(void *elements, size_t count, size_t size,
           int (*compare)(const void *, const void *)) {
  char *heap = elements;
  for (size_t unsifted = count / 2; count > 1;) {
    if (unsifted > 0)
      --unsifted;
    else
      swap(heap, heap + --count * size, size);
    for (size_t parent = unsifted, child; (child = 2 * parent + 1) < count;
         parent = child) {
      child += child + 1 < count &&
               compare(heap + child * size, heap + (child + 1) * size) < 0;
      if (compare(heap + parent * size, heap + child * size) >= 0)
        break;
      swap(heap + parent * size, heap + child * size, size);
    }
  }
}

typedef struct Output {
  char *text;
  size_t capacity, length;
} Output;

static void put(Output *output, char c) {
  if (++output->length < output->capacity)
    output->text[output->length - 1] = c;
}

static void put_number(Output *output, uint64_t magnitude) {
  if (magnitude >= 10)
    put_number(output, magnitude / 10);
  put(output, (char)('0' + magnitude % 10));
}

/// It knows `%c`, `%s`, and `%d` and `%u` with the lengths `z` and `ll`.
int vsnprintf(char *text, size_t capacity, const char *format, va_list values) {
  Output output = {text, capacity, 0};
  for (; *format; ++format) {
    if (*format != '%' || *++format == '%') {
      put(&output, *format);
    } else if (*format == 'c') {
      put(&output, (char)va_arg(values, int));
    } else if (*format == 's') {
      for (const char *next = va_arg(values, const char *); *next; ++next)
        put(&output, *next);
    } else {
      bool is_wide = *format == 'l';
      format += is_wide ? 2 : *format == 'z';
      uint64_t bits = is_wide          ? va_arg(values, uint64_t)
                      : *format == 'd' ? (uint64_t)va_arg(values, int)
                                       : va_arg(values, unsigned);
      bool is_negative = *format == 'd' && (int64_t)bits < 0;
      if (is_negative)
        put(&output, '-');
      put_number(&output, is_negative ? -bits : bits);
    }
  }
  if (capacity > 0)
    text[output.length < capacity ? output.length : capacity - 1] = '\0';
  return (int)output.length;
}

/// LLVM calls this for a product of 128 bits.
__uint128_t __multi3(__uint128_t a, __uint128_t b) {
  uint64_t a0 = (uint32_t)a, a1 = (uint64_t)a >> 32, b0 = (uint32_t)b,
           b1 = (uint64_t)b >> 32;
  uint64_t middle = a1 * b0 + (a0 * b0 >> 32),
           carried = a0 * b1 + (uint32_t)middle;
  uint64_t high = a1 * b1 + (middle >> 32) + (carried >> 32) +
                  (uint64_t)(a >> 64) * (uint64_t)b +
                  (uint64_t)a * (uint64_t)(b >> 64);
  return (__uint128_t)high << 64 | (uint64_t)a * (uint64_t)b;
}
