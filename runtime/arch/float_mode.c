#include "runtime/arch/float_mode.h"

#ifdef __x86_64__
enum { DEFAULT_MODE = 0x1f80 };
static uint64_t get_mode(void) { return __builtin_ia32_stmxcsr(); }
static void set_mode(uint64_t mode) { __builtin_ia32_ldmxcsr((uint32_t)mode); }
#elif defined(__aarch64__)
enum { DEFAULT_MODE = 0 };
static uint64_t get_mode(void) { return __builtin_arm_rsr64("fpcr"); }
static void set_mode(uint64_t mode) { __builtin_arm_wsr64("fpcr", mode); }
#else
// WebAssembly has one mode.
enum { DEFAULT_MODE = 0 };
static uint64_t get_mode(void) { return DEFAULT_MODE; }
static void set_mode(uint64_t mode) {}
#endif

uint64_t oc_float_mode_enter(void) {
  uint64_t earlier = get_mode();
  set_mode(DEFAULT_MODE);
  return earlier;
}

void oc_float_mode_leave(uint64_t earlier) { set_mode(earlier); }
