// Notices that a call has been cancelled.
//
// Threads look between slices of work. Those are measured in the compiler's
// estimates of cycles, so that no clock is read.

#pragma once

#include "onnx_compile/model.h"

#include <stdbool.h>

/// The cycles in a slice. A few milliseconds are too short to be noticed, and
/// long enough that a kernel loses nothing by being started again.
enum { OC_WORK_PER_SLICE = 1 << 24 };

typedef struct OcWatch {
  const OcCancellation *cancellation;
  int (*poll)(void *user);
  void *user;
  /// Identifies the calling thread, the only one that may poll.
  const void *caller;
  /// Once it is set, tasks may have been left out. Access it atomically.
  bool has_stopped;
  /// The cycles that this thread has spent since it last polled.
  int64_t work;
} OcWatch;

/// For a call that begins on this thread.
OcWatch oc_watch(const OcOptions *options, const OcCancellation *cancellation);

/// True if the call is to end, and from then on. Any of the call's threads may
/// ask, and tells how many cycles it has spent since it last did.
bool oc_should_stop(OcWatch *watch, int64_t work);
