#pragma once

#include <stddef.h>

void *calloc(size_t count, size_t size);
void free(void *memory);
char *getenv(const char *name);
void qsort(void *elements, size_t count, size_t size,
           int (*compare)(const void *, const void *));
