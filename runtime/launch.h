// Runs one kernel on as many of the context's threads as its work pays for.

#pragma once

#include "runtime/call.h"

/// The operands of an `rt.launch`.
typedef struct OcLaunch {
  OcKernel *kernel;
  OcWord *arguments;
  /// `work` is an estimate of all tasks' cycles.
  int64_t tasks, work;
  /// The bytes that each thread needs.
  uint64_t scratch;
  /// The kernel writes `result_bytes[i]` at `arguments[first_result + i]`.
  uint64_t first_result, results;
  const uint64_t *result_bytes;
  /// `UINT64_MAX` if it writes them all. Otherwise this many hold earlier
  /// values.
  uint64_t kept_bytes;
} OcLaunch;

/// The threads that `launch` takes, counting the caller's.
uint32_t oc_count_threads(const OcCall *call, const OcLaunch *launch);

/// Makes `call->scratch` hold `bytes` for each thread, or fails the call.
bool oc_reserve_scratch(OcCall *call, uint32_t threads, uint64_t bytes);

/// Runs all tasks, of which there must be some, or fails a call that has been
/// cancelled. The scratch memory must be reserved.
bool oc_run_kernel(OcCall *call, const OcLaunch *launch, uint32_t threads);
