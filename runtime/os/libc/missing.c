// What neither Windows' C library nor WebAssembly has as a function.

#include <stdio.h>
#include <string.h>

int snprintf(char *text, size_t capacity, const char *format, ...) {
  va_list values;
  va_start(values, format);
  int length = vsnprintf(text, capacity, format, values);
  va_end(values);
  return length;
}

void *memmem(const void *text, size_t size, const void *part, size_t length) {
  for (const char *next = text; size >= length; ++next, --size)
    if (length == 0 ||
        (*next == *(const char *)part && memcmp(next, part, length) == 0))
      return (void *)next;
  return NULL;
}
