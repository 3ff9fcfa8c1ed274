// Notices that a call has been cancelled.
//
// Short kernels count the compiler's estimate of their cycles, so that they
// read no clock. What takes longer is timed, as an estimate can be far too low.

#pragma once

#include "onnx_compile/model.h"
#include "runtime/os/os.h"

#include <stdbool.h>

/// The cycles between two polls, and the most in a kernel that counts as short.
enum { OC_WORK_PER_POLL = 1 << 22 };
/// Turns a time into such work.
enum { OC_CYCLES_PER_NANOSECOND = 3 };

typedef struct OcWatch {
  const OcCancellation *cancellation;
  /// The cycles that the calling thread has spent since it last polled.
  int64_t work;
  int (*poll)(void *user);
  void *user;
  /// Identifies that thread, the only one that may poll.
  uintptr_t caller;
  /// Once it is set, tasks may have been left out. Access it atomically.
  bool has_stopped;
} OcWatch;

/// For a call that begins on this thread.
static inline OcWatch oc_watch(const OcOptions *options,
                               const OcCancellation *cancellation) {
  return (OcWatch){cancellation,   0,    options->poll, options->user,
                   oc_thread_id(), false};
}

/// True if the call is to end, and from then on. Any of the call's threads may
/// ask, and tells how many cycles it has spent since it last did.
bool oc_should_stop(OcWatch *watch, int64_t work);
