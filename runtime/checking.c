// A kernel runs twice, each time over another poison: first into a block with a
// guard at each end, and then into its real place. The results must be equal.
// One that writes only a part of its result starts from the same bytes both
// times. One with several results does all this for each.

#include "runtime/checking.h"

#include <stdlib.h>
#include <string.h>

enum { GUARD_BYTES = 4 * OC_CACHE_LINE };
/// The first makes a NaN of any float type, and the second an ordinary number,
/// which `min` and `max` cannot drop as they can a NaN.
enum { FIRST_POISON = 0xff, SECOND_POISON = 0x4a };

bool oc_wants_checking(void) {
  const char *value = getenv("ONNX_COMPILE_CHECK_MEMORY");
  return value && *value && strcmp(value, "0") != 0;
}

static bool is_intact(const unsigned char *guard, int poison) {
  for (size_t i = 0; i < GUARD_BYTES; ++i)
    if (guard[i] != poison)
      return false;
  return true;
}

static bool fail_check(OcCall *call, const char *fault) {
  call->status = OC_INTERNAL_ERROR;
  oc_message_add(&call->message, "a kernel %s", fault);
  return false;
}

/// Each thread's scratch memory ends with a guard.
static bool run_poisoned(OcCall *call, const OcLaunch *launch, uint32_t threads,
                         int poison) {
  unsigned char *scratch = call->scratch.data;
  if (launch->kept_bytes == UINT64_MAX)
    memset(launch->arguments[launch->first_result].pointer, poison,
           *launch->result_bytes);
  memset(scratch, poison, threads * launch->scratch);
  if (launch->tasks > 0 && !oc_run_kernel(call, launch, threads))
    return false;
  for (size_t i = 1; i <= threads; ++i)
    if (!is_intact(scratch + i * launch->scratch - GUARD_BYTES, poison))
      return fail_check(call, "wrote past its scratch memory");
  return true;
}

static bool check_first_result(OcCall *call, OcLaunch launch,
                               uint32_t threads) {
  // A kernel without tasks may ask for any amount. The runtime itself writes
  // the first word.
  launch.scratch = (launch.tasks > 0 && launch.scratch > 0 ? launch.scratch
                                                           : OC_CACHE_LINE) +
                   GUARD_BYTES;
  uint64_t bytes = *launch.result_bytes,
           guarded = GUARD_BYTES + bytes + GUARD_BYTES;
  if (!oc_reserve_scratch(call, threads, launch.scratch))
    return false;
  if (!oc_block_reserve(&call->trial, guarded))
    return oc_out_of_memory(call, guarded);
  memset(call->trial.data, FIRST_POISON, guarded);
  unsigned char *trial = (unsigned char *)call->trial.data + GUARD_BYTES,
                *real = launch.arguments[launch.first_result].pointer;

  if (launch.kept_bytes != UINT64_MAX) {
    memset(real + launch.kept_bytes, FIRST_POISON, bytes - launch.kept_bytes);
    memcpy(trial, real, launch.kept_bytes);
  }
  launch.arguments[launch.first_result].pointer = trial;
  if (!run_poisoned(call, &launch, threads, FIRST_POISON))
    return false;
  if (!is_intact(trial - GUARD_BYTES, FIRST_POISON) ||
      !is_intact(trial + bytes, FIRST_POISON))
    return fail_check(call, "wrote outside its result");
  launch.arguments[launch.first_result].pointer = real;
  if (!run_poisoned(call, &launch, threads, SECOND_POISON))
    return false;
  return memcmp(trial, real, bytes) == 0 ||
         fail_check(call, "left an element unwritten, or read one");
}

bool oc_run_checked(OcCall *call, OcLaunch launch, uint32_t threads) {
  for (; launch.results > 0; --launch.results) {
    if (!check_first_result(call, launch, threads))
      return false;
    ++launch.first_result;
    ++launch.result_bytes;
  }
  return true;
}
