#include "runtime/random.h"

#include "runtime/os/os.h"

/// One step of the SplitMix64 generator, from the state `a ^ b`.
static uint64_t mix(uint64_t a, uint64_t b) {
  uint64_t x = (a ^ b) + 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

/// Differs between contexts, and between a process and one forked from it.
static uint64_t new_seed(const OcDraws *draws) {
  return mix(mix(mix(0, (uintptr_t)draws), oc_process_id()),
             (uint64_t)oc_nanoseconds());
}

uint64_t oc_random_key(OcDraws *draws, OcRandom *given, uint64_t stream,
                       bool has_own_seed) {
  if (!draws->has_begun && given)
    draws->current = (OcRandom){
        given->seed, __atomic_fetch_add(&given->calls, 1, __ATOMIC_RELAXED)};
  else if (!draws->has_begun)
    draws->current = (OcRandom){new_seed(draws), draws->own_calls++};
  draws->has_begun = true;
  uint64_t key = mix(mix(0, stream), draws->current.calls);
  return has_own_seed ? key : mix(key, draws->current.seed);
}
