// Sleeping until another thread of this process changes a word.

#pragma once

#include <limits.h>
#include <linux/futex.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/// Sleeps if `word` still holds `seen`. It may return without a change, so the
/// caller reads `word` again.
static inline void oc_futex_wait(_Atomic uint32_t *word, uint32_t seen) {
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, seen, NULL);
}

/// Wakes every thread that sleeps on `word`, which the caller has changed.
static inline void oc_futex_wake_all(_Atomic uint32_t *word) {
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}
