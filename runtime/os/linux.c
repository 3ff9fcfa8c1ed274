// glibc and musl agree on the types and constants here, so one object serves
// both.

#include "runtime/os/os.h"

#include "runtime/block.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20 };

int64_t oc_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

/// The kernel gives each process 16 random bytes. The C library guards its
/// stacks with them, so neither half is given away.
uint64_t oc_entropy(void) {
  uint64_t halves[2];
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  memcpy(halves, (const void *)getauxval(AT_RANDOM), sizeof halves);
  return halves[0] ^ halves[1];
}

uint32_t oc_process_id(void) { return (uint32_t)getpid(); }

uintptr_t oc_thread_id(void) { return (uintptr_t)__builtin_thread_pointer(); }

void oc_prefer_huge_pages(const void *data, size_t bytes) {
  if (bytes >= HUGE_PAGE && (uintptr_t)data % HUGE_PAGE == 0)
    madvise((void *)data, bytes, MADV_HUGEPAGE);
}

void *oc_allocate(size_t bytes) {
  void *memory = NULL;
  if (posix_memalign(&memory, bytes >= HUGE_PAGE ? HUGE_PAGE : OC_CACHE_LINE,
                     bytes) != 0)
    return NULL;
  oc_prefer_huge_pages(memory, bytes);
  return memory;
}

void oc_release(void *memory) { free(memory); }

bool oc_start_thread(uintptr_t *thread, void *(*run)(void *), void *argument) {
  sigset_t all, callers;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &callers);
  bool has_started = pthread_create(thread, NULL, run, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &callers, NULL);
  return has_started;
}

void oc_join_thread(uintptr_t thread) { pthread_join(thread, NULL); }

void oc_yield(void) { sched_yield(); }

void oc_futex_wait(void *word, uint32_t seen) {
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, seen, NULL);
}

void oc_futex_wake_all(void *word) {
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}
