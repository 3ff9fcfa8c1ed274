// A module has one thread, and no environment.

#include "runtime/os/os.h"

#include "runtime/os/wasm/host.h"

#include <stdlib.h>

int64_t oc_nanoseconds(void) { return (int64_t)(oc_host_now() * 1e6); }

uint64_t oc_entropy(void) { return (uint64_t)(oc_host_random() * 0x1p64); }

/// Each instance counts as a process.
uint32_t oc_process_id(void) {
  static uint32_t id;
  if (id == 0)
    id = (uint32_t)(oc_entropy() >> 32) | 1;
  return id;
}

uintptr_t oc_thread_id(void) { return 1; }

void oc_prefer_huge_pages(const void *data, size_t bytes) {}

uint32_t oc_available_cpus(void) { return 1; }

bool oc_start_thread(uintptr_t *thread, void *(*run)(void *), void *argument) {
  return false;
}

void oc_join_thread(uintptr_t thread) {}

void oc_yield(void) {}

void oc_futex_wait(void *word, uint32_t seen) {}

void oc_futex_wake_all(void *word) {}

char *getenv(const char *name) { return NULL; }
