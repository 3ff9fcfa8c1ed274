// Divides a kernel's tasks among a pool's threads.

#pragma once

#include "runtime/watch.h"

/// Runs the tasks `[begin, end)`, with `scratch` to itself.
typedef void OcKernel(const void *arguments, void *scratch, int64_t begin,
                      int64_t end);

/// A job may call its kernel several times on a thread. The first word of the
/// scratch memory starts as zero, so that the kernel can note what it has left
/// in the rest.
static inline void oc_prepare_scratch(void *scratch, size_t bytes) {
  if (bytes > 0)
    *(int64_t *)scratch = 0;
}

typedef struct OcJob {
  OcKernel *kernel;
  const void *arguments;
  /// Thread `i` gets the memory at `scratch + i * scratch_stride`.
  char *scratch;
  size_t scratch_stride;
  int64_t tasks;
  /// The fewest tasks that are worth taking at once.
  int64_t grain;
  /// The most that a thread takes at first.
  int64_t slice;
  /// If set, is asked after each range of tasks, and the slice is then fitted
  /// to the time that they took.
  OcWatch *watch;
  /// The most threads that take part, counting the caller's.
  uint32_t threads;
  /// A cache line for each of them.
  void *shares;
} OcJob;

/// Returns when all tasks have run, or the watch has stopped and none is
/// running. A job for one thread does not use `pool`.
void oc_run_job(OcPool *pool, OcJob *job);
