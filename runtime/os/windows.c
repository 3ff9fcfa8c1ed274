// For Windows 10 and newer, whose C library is a part of the system. The files
// in `imports` say which DLL has each function.

#include "runtime/os/os.h"

#include "runtime/block.h"

#include <stdio.h>

static const uint32_t INFINITE = UINT32_MAX;

int QueryPerformanceCounter(int64_t *ticks);
int QueryPerformanceFrequency(int64_t *ticks_per_second);
uint32_t GetCurrentProcessId(void);
uint32_t GetCurrentThreadId(void);
void *GetCurrentProcess(void);
int GetProcessAffinityMask(void *process, uint64_t *own, uint64_t *all);
uintptr_t CreateThread(void *security, size_t stack, void *(*run)(void *),
                       void *argument, uint32_t flags, uint32_t *id);
uint32_t WaitForSingleObject(uintptr_t handle, uint32_t milliseconds);
int CloseHandle(uintptr_t handle);
int SwitchToThread(void);
int WaitOnAddress(void *address, void *unwanted, size_t bytes,
                  uint32_t milliseconds);
void WakeByAddressAll(void *address);

void *_aligned_malloc(size_t bytes, size_t alignment);
void _aligned_free(void *memory);
int rand_s(uint32_t *bits);
void *_create_locale(int category, const char *name);
double _strtod_l(const char *text, char **end, void *locale);
int __stdio_common_vsprintf(uint64_t options, char *text, size_t capacity,
                            const char *format, void *locale, va_list values);

/// Every object that uses floats refers to this.
int _fltused;

int64_t oc_nanoseconds(void) {
  enum { PER_SECOND = 1000000000 };
  int64_t ticks = 0, rate = 1;
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&rate);
  return ticks / rate * PER_SECOND + ticks % rate * PER_SECOND / rate;
}

uint64_t oc_entropy(void) {
  uint32_t low = 0, high = 0;
  rand_s(&low);
  rand_s(&high);
  return (uint64_t)high << 32 | low;
}

uint32_t oc_process_id(void) { return GetCurrentProcessId(); }

uintptr_t oc_thread_id(void) { return GetCurrentThreadId(); }

void *oc_allocate(size_t bytes) {
  return _aligned_malloc(bytes, OC_CACHE_LINE);
}

void oc_release(void *memory) { _aligned_free(memory); }

/// Large pages need a privilege that programs do not have.
void oc_prefer_huge_pages(const void *data, size_t bytes) {}

uint32_t oc_available_cpus(void) {
  uint64_t own = 0, all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &own, &all);
  // The mask is empty for a process that spans groups of 64.
  return own ? (uint32_t)__builtin_popcountll(own) : 64;
}

bool oc_start_thread(uintptr_t *thread, void *(*run)(void *), void *argument) {
  *thread = CreateThread(NULL, 0, run, argument, 0, NULL);
  return *thread != 0;
}

void oc_join_thread(uintptr_t thread) {
  WaitForSingleObject(thread, INFINITE);
  CloseHandle(thread);
}

void oc_yield(void) { SwitchToThread(); }

void oc_futex_wait(void *word, uint32_t seen) {
  WaitOnAddress(word, &seen, sizeof seen, INFINITE);
}

void oc_futex_wake_all(void *word) { WakeByAddressAll(word); }

/// Making one is slow, so it is kept. Threads that race each make their own.
static void *plain_locale(void) {
  enum { LC_ALL = 0 };
  static void *_Atomic locale;
  if (!locale)
    locale = _create_locale(LC_ALL, "C");
  return locale;
}

int vsnprintf(char *text, size_t capacity, const char *format, va_list values) {
  enum { STANDARD_SNPRINTF_BEHAVIOR = 1 << 1, STANDARD_ROUNDING = 1 << 5 };
  return __stdio_common_vsprintf(STANDARD_SNPRINTF_BEHAVIOR | STANDARD_ROUNDING,
                                 text, capacity, format, plain_locale(),
                                 values);
}

void oc_spell_double(char *text, size_t capacity, double value) {
  snprintf(text, capacity, "%.8g", value);
}

double oc_read_double(const char *text, char **end) {
  return _strtod_l(text, end, plain_locale());
}
