// The memory after a module's own data: first the weights, and then the heap.

#pragma once

#include <stdbool.h>
#include <stddef.h>

/// Makes room for the weights, before anything is allocated.
bool oc_open_heap(const void *weights, size_t bytes);
