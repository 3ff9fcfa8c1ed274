#include "runtime/launch.h"

/// The cycles of work that pay for handing a share to another thread.
enum { WORK_PER_THREAD = 8192 };
/// The cycles of work that pay for taking tasks from a shared range.
enum { WORK_PER_GRAIN = 2048 };
/// The cycles that a launch takes beside its kernel's.
enum { WORK_PER_LAUNCH = 64 };

static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

uint32_t oc_count_threads(const OcCall *call, const OcLaunch *launch) {
  int64_t threads = smaller(smaller(call->options.threads, launch->tasks),
                            launch->work / WORK_PER_THREAD);
  return threads > 1 ? (uint32_t)threads : 1;
}

bool oc_reserve_scratch(OcCall *call, uint32_t threads, size_t bytes) {
  size_t total = 0;
  if (__builtin_mul_overflow(bytes, threads, &total))
    return oc_out_of_memory(call, bytes);
  return oc_block_reserve(&call->scratch, total) ||
         oc_out_of_memory(call, total);
}

static OcJob make_job(OcCall *call, const OcLaunch *launch, uint32_t threads) {
  return (OcJob){.kernel = launch->kernel,
                 .arguments = launch->arguments,
                 .scratch = call->scratch.data,
                 .scratch_stride = launch->scratch,
                 .tasks = launch->tasks,
                 .grain = 1 + launch->tasks / (launch->work / WORK_PER_GRAIN),
                 .slice = launch->tasks,
                 .threads = threads,
                 .shares = call->shares.data};
}

bool oc_run_kernel(OcCall *call, const OcLaunch *launch, uint32_t threads) {
  bool is_long = launch->work >= OC_WORK_PER_SLICE;
  if (threads == 1 && !is_long) {
    oc_prepare_scratch(call->scratch.data, launch->scratch);
    launch->kernel(launch->arguments, call->scratch.data, 0, launch->tasks);
    return oc_goes_on(call, WORK_PER_LAUNCH + launch->work);
  }
  if (threads > 1 && !call->has_prepared_threads) {
    call->has_prepared_threads = true;
    if (call->threads->prepare)
      call->threads->prepare(call->threads);
  }
  OcJob job = make_job(call, launch, threads);
  if (is_long) {
    job.watch = &call->watch;
    job.work_per_task = 1 + launch->work / launch->tasks;
    job.slice = 1 + OC_WORK_PER_SLICE / job.work_per_task;
  }
  oc_run_job(call->threads, &job);
  return oc_goes_on(call, is_long ? 0 : launch->work);
}
