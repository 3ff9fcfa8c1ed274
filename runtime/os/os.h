// What the runtime needs of a system beyond standard C. `linux.c`, `windows.c`
// and `wasm/system.c` each define it.

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/// Time that only runs forward.
int64_t oc_nanoseconds(void);
/// Bits that nothing outside this process can guess.
uint64_t oc_entropy(void);
/// It is not 0, and differs after a fork.
uint32_t oc_process_id(void);
uintptr_t oc_thread_id(void);

/// Memory that starts on a cache line, or null. `oc_release` frees it.
void *oc_allocate(size_t bytes);
void oc_release(void *memory);
/// Huge pages save a fault for each 4 KiB on first use, and TLB misses later.
/// This has no effect unless `data` starts on one.
void oc_prefer_huge_pages(const void *data, size_t bytes);

/// The threads that this process can keep busy, at least 1.
uint32_t oc_available_cpus(void);
/// Starts a thread that gets none of the program's signals, or returns false.
bool oc_start_thread(uintptr_t *thread, void *(*run)(void *), void *argument);
void oc_join_thread(uintptr_t thread);
/// Offers the core to other threads.
void oc_yield(void);
/// Sleeps if the atomic `word` still holds `seen`. It may return without a
/// change, so the caller reads `word` again.
void oc_futex_wait(void *word, uint32_t seen);
/// Wakes every thread that sleeps on `word`, which the caller has changed.
void oc_futex_wake_all(void *word);

/// As `snprintf` with "%.8g" and as `strtod`, but in the C locale whatever the
/// program's is. `value` is finite. Only `runtime/text` uses them.
void oc_spell_double(char *text, size_t capacity, double value);
double oc_read_double(const char *text, char **end);
