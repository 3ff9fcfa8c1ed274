// Each thread starts with its own range of the tasks, so that consecutive
// kernels find their data in the same core's cache, and then helps the others.

#include "runtime/tasks.h"

#include "runtime/arch/float_mode.h"
#include "runtime/block.h"
#include "runtime/os/os.h"

#include <stdalign.h>
#include <stdatomic.h>

/// Too short for a person to notice, and long enough that a kernel loses
/// nothing by being started again.
enum { SLICE_NANOSECONDS = 16 * 1000 * 1000 };
/// A kernel's later tasks may take longer than its first.
enum { MOST_GROWTH = 8 };

typedef struct Share {
  alignas(OC_CACHE_LINE) _Atomic int64_t next;
  int64_t end;
} Share;

/// One thread's part in a job.
typedef struct Worker {
  const OcJob *job;
  char *scratch;
  /// The most tasks that it takes at once.
  int64_t slice;
} Worker;

static Worker begin_work(const OcJob *job, uint32_t self) {
  Worker worker = {job, job->scratch + self * job->scratch_stride, job->slice};
  oc_prepare_scratch(worker.scratch, job->scratch_stride);
  return worker;
}

/// The next slice, after `count` tasks of one took that long.
static int64_t fit_slice(int64_t slice, int64_t count, int64_t nanoseconds) {
  if (nanoseconds > SLICE_NANOSECONDS)
    return 1 + count / (1 + nanoseconds / SLICE_NANOSECONDS);
  int64_t growth = SLICE_NANOSECONDS / (nanoseconds + 1);
  int64_t fitted = count * (growth < MOST_GROWTH ? growth : MOST_GROWTH);
  return fitted > slice ? fitted : slice;
}

/// Returns false if no more should be run.
static bool run_tasks(Worker *worker, int64_t begin, int64_t end) {
  const OcJob *job = worker->job;
  int64_t start = job->watch ? oc_nanoseconds() : 0;
  job->kernel(job->arguments, worker->scratch, begin, end);
  if (!job->watch)
    return true;
  int64_t taken = oc_nanoseconds() - start;
  worker->slice = fit_slice(worker->slice, end - begin, taken);
  return !oc_should_stop(job->watch, taken * OC_CYCLES_PER_NANOSECOND);
}

/// Takes half of what is left at a time, up to a slice.
static bool drain(Worker *worker, Share *share) {
  int64_t begin = atomic_load_explicit(&share->next, memory_order_relaxed);
  while (begin < share->end) {
    int64_t left = share->end - begin;
    int64_t count = left < 2 * worker->job->grain ? left : left / 2;
    int64_t end = begin + (count < worker->slice ? count : worker->slice);
    if (!atomic_compare_exchange_weak(&share->next, &begin, end))
      continue;
    if (!run_tasks(worker, begin, end))
      return false;
    begin = end;
  }
  return true;
}

static void take_tasks(void *argument, uint32_t self) {
  const OcJob *job = argument;
  uint64_t threads_mode = oc_float_mode_enter();
  Worker worker = begin_work(job, self);
  for (uint32_t i = 0; i < job->threads; ++i)
    if (!drain(&worker, (Share *)job->shares + (self + i) % job->threads))
      break;
  oc_float_mode_leave(threads_mode);
}

static void run_alone(const OcJob *job) {
  Worker worker = begin_work(job, 0);
  for (int64_t begin = 0, end = 0; begin < job->tasks; begin = end) {
    end = job->tasks - begin < worker.slice ? job->tasks : begin + worker.slice;
    if (!run_tasks(&worker, begin, end))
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
