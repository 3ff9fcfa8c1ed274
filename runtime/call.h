// The private part of an `OcContext`.

#pragma once

#include "onnx_compile/model.h"
#include "runtime/block.h"
#include "runtime/message.h"
#include "runtime/random.h"
#include "runtime/tasks.h"
#include "runtime/watch.h"

/// The limit for an axis and for a tensor's elements, as `nn::maxAxisSize`. The
/// compiler relies on it.
static const int64_t OC_MAX_SIZE = INT64_C(1) << 48;

typedef struct OcCall OcCall;

/// A model's entry function, which calls those in `services.h`.
typedef void OcEntry(OcCall *call);

/// What `OcModel.program` points to.
typedef struct OcProgram {
  /// One for each of the model's CPUs.
  OcEntry *const *entries;
  /// One more than the largest number of a block that it uses.
  size_t block_count;
  const void *weights;
  size_t weight_bytes;
} OcProgram;

typedef struct OcInputState {
  /// The contiguous elements: the caller's, or those in `copy`.
  const void *data;
  OcBlock copy;
} OcInputState;

typedef struct OcOutputState {
  OcBlock elements;
  int64_t *shape;
} OcOutputState;

/// A context, with the arguments of the call that is in progress.
struct OcCall {
  OcContext context;
  OcOptions options;
  const OcTensor *inputs;
  OcOutput *outputs;
  OcStatus status;
  bool has_prepared_threads;
  OcDraws draws;
  OcWatch watch;
  /// For an observer: when the last kernel ran, and on how many threads.
  OcKernelRun last_run;

  OcEntry *entry;
  /// The one in `options`, or else the context's own.
  OcPool *threads;
  OcBlock arena, scratch, shares;
  OcBlock *blocks;
  /// The checking mode, and where it puts a kernel's first result.
  bool is_checking;
  OcBlock trial;
  /// One for each supplied node, and the tensors of the one that is running.
  OcOperator *operators;
  OcBlock operands;
  OcInputState *input_states;
  OcOutputState *output_states;
  OcMessage message;
};

/// Fails the call, and returns null.
void *oc_out_of_memory(OcCall *call, size_t bytes);

/// Fails the call if it has been cancelled, and otherwise returns true.
bool oc_heed_watch(OcCall *call);

/// The same, but quicker, after `work` cycles in which the watch was not asked.
static inline bool oc_goes_on(OcCall *call, int64_t work) {
  call->watch.work += work;
  return (call->watch.work < OC_WORK_PER_POLL &&
          !oc_is_cancelled(call->watch.cancellation)) ||
         oc_heed_watch(call);
}
