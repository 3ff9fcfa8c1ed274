// Each thread starts with its own range of the tasks, so that consecutive
// kernels find their data in the same core's cache, and then helps the others.

#include "runtime/tasks.h"

#include "runtime/arch/float_mode.h"
#include "runtime/block.h"

#include <stdalign.h>
#include <stdatomic.h>

typedef struct Share {
  alignas(OC_CACHE_LINE) _Atomic int64_t next;
  int64_t end;
} Share;

/// Returns false if no more should be run.
static bool run_slice(const OcJob *job, char *scratch, int64_t begin,
                      int64_t end) {
  job->kernel(job->arguments, scratch, begin, end);
  return !job->watch ||
         !oc_should_stop(job->watch, (end - begin) * job->work_per_task);
}

/// Takes half of what is left at a time, up to a slice.
static bool drain(const OcJob *job, Share *share, char *scratch) {
  int64_t begin = atomic_load_explicit(&share->next, memory_order_relaxed);
  while (begin < share->end) {
    int64_t left = share->end - begin;
    int64_t count = left < 2 * job->grain ? left : left / 2;
    int64_t end = begin + (count < job->slice ? count : job->slice);
    if (!atomic_compare_exchange_weak(&share->next, &begin, end))
      continue;
    if (!run_slice(job, scratch, begin, end))
      return false;
    begin = end;
  }
  return true;
}

static void take_tasks(void *argument, uint32_t self) {
  const OcJob *job = argument;
  uint64_t threads_mode = oc_float_mode_enter();
  char *scratch = job->scratch + self * job->scratch_stride;
  oc_prepare_scratch(scratch, job->scratch_stride);
  for (uint32_t i = 0; i < job->threads; ++i)
    if (!drain(job, (Share *)job->shares + (self + i) % job->threads, scratch))
      break;
  oc_float_mode_leave(threads_mode);
}

static void run_alone(const OcJob *job) {
  oc_prepare_scratch(job->scratch, job->scratch_stride);
  for (int64_t begin = 0, end = 0; begin < job->tasks; begin = end) {
    end = job->tasks - begin < job->slice ? job->tasks : begin + job->slice;
    if (!run_slice(job, job->scratch, begin, end))
      return;
  }
}

void oc_run_job(OcPool *pool, OcJob *job) {
  if (job->threads == 1) {
    run_alone(job);
    return;
  }
  Share *shares = job->shares;
  int64_t each = job->tasks / job->threads, extra = job->tasks % job->threads;
  for (int64_t i = 0, begin = 0; i < job->threads; ++i) {
    atomic_store_explicit(&shares[i].next, begin, memory_order_relaxed);
    begin += each + (i < extra);
    shares[i].end = begin;
  }
  pool->run(pool, take_tasks, job, job->threads);
}
