// This folder declares what the runtime uses of the C library, for the systems
// whose headers are not on the build machine.

#pragma once

#include <stddef.h>

int memcmp(const void *a, const void *b, size_t bytes);
void *memcpy(void *target, const void *source, size_t bytes);
void *memmove(void *target, const void *source, size_t bytes);
void *memset(void *target, int byte, size_t bytes);
void *memmem(const void *text, size_t size, const void *part, size_t length);
int strcmp(const char *a, const char *b);
size_t strlen(const char *text);
