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

bool oc_reserve_scratch(OcCall *call, uint32_t threads, uint64_t bytes) {
  uint64_t total = 0;
  if (__builtin_mul_overflow(bytes, threads, &total))
    return oc_out_of_memory(call, bytes);
  return oc_block_reserve(&call->scratch, total) ||
         oc_out_of_memory(call, total);
}

/// It stays out of line, which keeps the short way beside it short.
__attribute__((noinline)) static bool
run_as_job(OcCall *call, const OcLaunch *launch, uint32_t threads) {
  if (threads > 1 && !call->has_prepared_threads) {
    call->has_prepared_threads = true;
    if (call->threads->prepare)
      call->threads->prepare(call->threads);
  }
  OcJob job = {.kernel = launch->kernel,
               .arguments = launch->arguments,
               .scratch = call->scratch.data,
               .scratch_stride = launch->scratch,
               .tasks = launch->tasks,
               .grain = 1 + launch->tasks / (launch->work / WORK_PER_GRAIN),
               .slice = launch->tasks,
               .threads = threads,
               .shares = call->shares.data};
  if (launch->work >= OC_WORK_PER_POLL) {
    job.watch = &call->watch;
    job.slice = 1 + OC_WORK_PER_POLL / (1 + launch->work / launch->tasks);
  }
  oc_run_job(call->threads, &job);
  return job.watch ? oc_heed_watch(call) : oc_goes_on(call, launch->work);
}

bool oc_run_kernel(OcCall *call, const OcLaunch *launch, uint32_t threads) {
  if (threads > 1 || launch->work >= OC_WORK_PER_POLL)
    return run_as_job(call, launch, threads);
  oc_prepare_scratch(call->scratch.data, launch->scratch);
  launch->kernel(launch->arguments, call->scratch.data, 0, launch->tasks);
  return oc_goes_on(call, WORK_PER_LAUNCH + launch->work);
}
