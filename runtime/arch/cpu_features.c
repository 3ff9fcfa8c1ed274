#include "runtime/arch/cpu_features.h"

#include <stdint.h>
#include <string.h>

#ifdef __x86_64__

#include <cpuid.h>

typedef struct Leaf {
  unsigned a, b, c, d;
} Leaf;

/// All zeros if the CPU lacks it.
static Leaf read_leaf(unsigned number, unsigned part) {
  Leaf leaf = {0};
  __get_cpuid_count(number, part, &leaf.a, &leaf.b, &leaf.c, &leaf.d);
  return leaf;
}

static bool has_all(unsigned bits, unsigned wanted) {
  return (bits & wanted) == wanted;
}

/// The registers that the system saves.
static unsigned enabled_state(Leaf basic) {
  unsigned low = 0, high = 0;
  if (basic.c & bit_OSXSAVE)
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return low;
}

bool oc_can_run(const char *cpu) {
  enum { AVX_STATE = 0x06, AVX512_STATE = 0xe0 };
  Leaf basic = read_leaf(1, 0), newer = read_leaf(7, 0),
       extended = read_leaf(0x80000001, 0);
  unsigned state = enabled_state(basic);
  bool v2 = has_all(basic.c, bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 |
                                 bit_POPCNT | bit_CMPXCHG16B) &&
            has_all(extended.c, bit_LAHF_LM);
  bool v3 = v2 && has_all(state, AVX_STATE) &&
            has_all(basic.c, bit_AVX | bit_FMA | bit_F16C | bit_MOVBE) &&
            has_all(newer.b, bit_AVX2 | bit_BMI | bit_BMI2) &&
            has_all(extended.c, bit_LZCNT);
  bool v4 = v3 && has_all(state, AVX512_STATE) &&
            has_all(newer.b, bit_AVX512F | bit_AVX512BW | bit_AVX512CD |
                                 bit_AVX512DQ | bit_AVX512VL);
  bool v4_vnni = v4 && has_all(newer.c, bit_AVX512VNNI);
  return !strcmp(cpu, "x86-64") || (v2 && !strcmp(cpu, "x86-64-v2")) ||
         (v3 && !strcmp(cpu, "x86-64-v3")) ||
         (v4 && !strcmp(cpu, "x86-64-v4")) ||
         (v3 && !strcmp(cpu, "x86-64-v3-vnni") &&
          has_all(read_leaf(7, 1).a, bit_AVXVNNI)) ||
         (v4_vnni && !strcmp(cpu, "x86-64-v4-vnni")) ||
         (v4_vnni && !strcmp(cpu, "x86-64-v4-bf16") &&
          has_all(read_leaf(7, 1).a, bit_AVX512BF16));
}

#elif defined(__aarch64__)

#include <sys/auxv.h>

bool oc_can_run(const char *cpu) {
  // HWCAP_ASIMDDP, HWCAP2_I8MM and HWCAP2_BF16, which older headers lack
  enum { DOTPROD = 1 << 20, I8MM = 1 << 13, BF16 = 1 << 14 };
  unsigned long newer = getauxval(AT_HWCAP2);
  return !strcmp(cpu, "armv8-a") ||
         (!strcmp(cpu, "armv8-a-dotprod") && (getauxval(AT_HWCAP) & DOTPROD)) ||
         (!strcmp(cpu, "armv8-a-i8mm") && (newer & I8MM)) ||
         (!strcmp(cpu, "armv8-a-bf16") && (newer & I8MM) && (newer & BF16));
}

#else

/// The host has chosen a module that it can compile.
bool oc_can_run(const char *cpu) { return true; }

#endif
