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

/// Takes half of what is left of a range at a time, and one range after
/// another.
static void take_tasks(void *argument, uint32_t self) {
  const OcJob *job = argument;
  uint64_t threads_mode = oc_float_mode_enter();
  char *scratch = job->scratch + self * job->scratch_stride;
  oc_prepare_scratch(scratch, job->scratch_stride);
  for (uint32_t i = 0; i < job->threads; ++i) {
    Share *share = (Share *)job->shares + (self + i) % job->threads;
    int64_t begin = atomic_load_explicit(&share->next, memory_order_relaxed);
    while (begin < share->end) {
      int64_t left = share->end - begin;
      int64_t end = begin + (left < 2 * job->grain ? left : left / 2);
      if (atomic_compare_exchange_weak(&share->next, &begin, end)) {
        job->kernel(job->arguments, scratch, begin, end);
        begin = end;
      }
    }
  }
  oc_float_mode_leave(threads_mode);
}

void oc_run_job(OcPool *pool, OcJob *job) {
  Share *shares = job->shares;
  int64_t each = job->tasks / job->threads, extra = job->tasks % job->threads;
  for (int64_t i = 0, begin = 0; i < job->threads; ++i) {
    atomic_store_explicit(&shares[i].next, begin, memory_order_relaxed);
    begin += each + (i < extra);
    shares[i].end = begin;
  }
  pool->run(pool, take_tasks, job, job->threads);
}
