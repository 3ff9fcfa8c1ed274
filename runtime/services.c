#include "runtime/services.h"

#include "runtime/checking.h"
#include "runtime/launch_table.h"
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

static uint64_t read_term(int64_t term, const uint64_t *frame) {
  return frame[term & ((1 << OC_TERM_SLOT_BITS) - 1)] +
         (uint64_t)(term >> OC_TERM_SLOT_BITS);
}

// NOLINTBEGIN(performance-no-int-to-ptr)
static const char *read_text(int64_t term, const uint64_t *frame) {
  return (const char *)(uintptr_t)read_term(term, frame);
}

static OcKernel *read_kernel(int64_t term, const uint64_t *frame) {
  return (OcKernel *)(uintptr_t)read_term(term, frame);
}
// NOLINTEND(performance-no-int-to-ptr)

static void report(OcCall *call, const int64_t *row, const uint64_t *frame) {
  OcKernelRun *run = &call->last_run;
  run->end_ns = oc_nanoseconds();
  run->kernel = read_text(row[OC_ROW_NAME], frame);
  run->nodes = read_text(row[OC_ROW_NODES], frame);
  run->operations = (int64_t)read_term(row[OC_ROW_OPERATIONS], frame);
  run->byte_operations = (int64_t)read_term(row[OC_ROW_BYTE_OPERATIONS], frame);
  run->data_bytes = (int64_t)read_term(row[OC_ROW_DATA_BYTES], frame);
  run->weight_bytes = (int64_t)read_term(row[OC_ROW_WEIGHT_BYTES], frame);
  call->options.observe(call->options.user, run);
}

void *oc_rt_launch(OcCall *call, const int64_t *row, const uint64_t *frame,
                   OcWord *words) {
  uint64_t count = read_term(row[OC_ROW_WORD_COUNT], frame);
  for (uint64_t i = 0; i < count; ++i)
    words[i].number = (int64_t)read_term(row[OC_ROW_WORDS + i], frame);
  uint64_t results = read_term(row[OC_ROW_RESULTS], frame);
  OcLaunch launch = {.kernel = read_kernel(row[OC_ROW_KERNEL], frame),
                     .arguments = words,
                     .tasks = (int64_t)read_term(row[OC_ROW_TASKS], frame),
                     .work = (int64_t)read_term(row[OC_ROW_WORK], frame),
                     .scratch = read_term(row[OC_ROW_SCRATCH], frame),
                     .first_result = read_term(row[OC_ROW_FIRST_RESULT], frame),
                     .results = results,
                     .result_bytes =
                         (const uint64_t *)(words + count - results),
                     .kept_bytes = read_term(row[OC_ROW_KEPT_BYTES], frame)};
  if (call->options.observe)
    call->last_run.start_ns = oc_nanoseconds();
  if (!launch_kernel(call, &launch)) {
    oc_rt_blame(call, read_text(row[OC_ROW_CULPRIT], frame), 0);
    return NULL;
  }
  if (call->options.observe)
    report(call, row, frame);
  return call;
}
