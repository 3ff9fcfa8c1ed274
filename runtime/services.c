#include "runtime/services.h"

#include "runtime/checking.h"
#include "runtime/os/os.h"
#include "runtime/outputs.h"
#include "runtime/supplied.h"

#include <string.h>

/// For the watch: the cycles of a loop's iteration without its kernels and
/// copies, and the bytes that are copied in a cycle.
enum { WORK_PER_ITERATION = 32, BYTES_PER_CYCLE = 8 };

static void *reserve(OcCall *call, OcBlock *block, uint64_t bytes) {
  return oc_block_reserve(block, bytes) ? block->data
                                        : oc_out_of_memory(call, bytes);
}

const void *oc_rt_input(OcCall *call, uint64_t number) {
  return call->arguments[number].data;
}

int64_t oc_rt_input_size(OcCall *call, uint64_t number, uint64_t axis) {
  return call->arguments[number].shape[axis];
}

void *oc_rt_arena(OcCall *call, uint64_t *slots, uint64_t count) {
  uint64_t end = 0;
  for (uint64_t i = 0; i < count; ++i) {
    uint64_t bytes = slots[i];
    if (bytes > OC_MOST_BYTES || end > OC_MOST_BYTES)
      return oc_out_of_memory(call, bytes > end ? bytes : end);
    slots[i] = end;
    end += oc_align(bytes, OC_CACHE_LINE);
  }
  return reserve(call, &call->arena, end);
}

void *oc_rt_reserve(OcCall *call, uint64_t block, uint64_t bytes) {
  return reserve(call, &call->blocks[block], bytes);
}

void *oc_rt_extend(OcCall *call, uint64_t block, uint64_t kept,
                   uint64_t bytes) {
  OcBlock *target = &call->blocks[block];
  if (bytes > OC_MOST_BYTES || !oc_block_extend(target, kept, kept + bytes))
    return oc_out_of_memory(call, kept + bytes);
  return (char *)target->data + kept;
}

void oc_rt_copy(OcCall *call, void *target, const void *source, uint64_t bytes,
                const char *nodes) {
  if (bytes == 0)
    return;
  call->watch.work += (int64_t)(bytes / BYTES_PER_CYCLE);
  if (!call->options.observe) {
    memcpy(target, source, bytes);
    return;
  }
  OcKernelRun run = {.kernel = "copy",
                     .nodes = nodes,
                     .data_bytes = 2 * (int64_t)bytes,
                     .start_ns = oc_nanoseconds(),
                     .threads = 1};
  memcpy(target, source, bytes);
  run.end_ns = oc_nanoseconds();
  call->options.observe(call->options.user, &run);
}

void oc_rt_swap(OcCall *call, uint64_t block) {
  oc_block_swap(&call->blocks[block], &call->blocks[block - 1]);
}

void *oc_rt_block(OcCall *call, uint64_t block) {
  return call->blocks[block].data;
}

void *oc_rt_output(OcCall *call, uint64_t number, uint64_t bytes) {
  return oc_place_output(call, number, bytes);
}

void *oc_rt_output_shape(OcCall *call, uint64_t number, const int64_t *shape) {
  return oc_shape_output(call, number, shape) ? call : NULL;
}

void oc_rt_blame(OcCall *call, const char *nodes, uint64_t number) {
  while (number-- > 0)
    nodes += strlen(nodes) + 1;
  // The other failures name an output, a state or a node already.
  if ((call->status == OC_CANCELLED || call->status == OC_OUT_OF_MEMORY ||
       call->status == OC_INTERNAL_ERROR) &&
      *nodes)
    oc_message_add(&call->message, " %s %s",
                   call->status == OC_CANCELLED ? "in" : "for", nodes);
}

void oc_rt_fail(OcCall *call, const char *pattern, const int64_t *values) {
  call->status = OC_MODEL_ERROR;
  oc_message_add_pattern(&call->message, pattern, values);
}

uint64_t oc_rt_random_key(OcCall *call, uint64_t stream,
                          uint64_t has_own_seed) {
  return oc_random_key(&call->draws, call->options.random, stream,
                       has_own_seed);
}

void *oc_rt_poll(OcCall *call) {
  return oc_goes_on(call, WORK_PER_ITERATION) ? call : NULL;
}

void *oc_rt_call(OcCall *call, uint64_t node, uint64_t block, int64_t *words) {
  return oc_call_operator(call, node, &call->blocks[block], words) ? call
                                                                   : NULL;
}

static bool launch_kernel(OcCall *call, const OcLaunch *launch) {
  uint32_t threads = oc_count_threads(call, launch);
  call->last_run.threads = threads;
  if (call->is_checking)
    return oc_run_checked(call, *launch, threads);
  if (launch->tasks <= 0)
    return true;
  return oc_reserve_scratch(call, threads, launch->scratch) &&
         oc_run_kernel(call, launch, threads);
}

void *oc_rt_launch(OcCall *call, OcKernel *kernel, OcWord *arguments,
                   int64_t tasks, int64_t work, uint64_t scratch,
                   uint64_t first_result, uint64_t results,
                   const uint64_t *result_bytes, uint64_t kept_bytes) {
  OcLaunch launch = {kernel,       arguments, tasks,        work,      scratch,
                     first_result, results,   result_bytes, kept_bytes};
  if (call->options.observe)
    call->last_run.start_ns = oc_nanoseconds();
  bool has_run = launch_kernel(call, &launch);
  if (call->options.observe)
    call->last_run.end_ns = oc_nanoseconds();
  return has_run ? call : NULL;
}

void oc_rt_report(OcCall *call, const char *kernel, const char *nodes,
                  const int64_t *counts) {
  if (!call->options.observe)
    return;
  OcKernelRun *run = &call->last_run;
  run->kernel = kernel;
  run->nodes = nodes;
  run->operations = counts[0];
  run->byte_operations = counts[1];
  run->data_bytes = counts[2];
  run->weight_bytes = counts[3];
  call->options.observe(call->options.user, run);
}
