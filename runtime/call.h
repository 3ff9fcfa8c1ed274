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

/// An entry function passes lists as arrays of these, on every platform.
typedef union OcWord {
  void *pointer;
  int64_t number;
} OcWord;

/// A model's entry function, which calls those in `services.h`.
typedef void OcEntry(OcCall *call);

/// Where the size of a state's axis comes from when the state begins.
typedef struct OcStateAxis {
  /// The number of an input, or one of the values below, as in `nn::State`.
  int64_t input;
  /// That input's axis, or the fixed size.
  int64_t value;
} OcStateAxis;
enum {
  OC_AXIS_IS_FIXED = -1,
  OC_AXIS_GROWS = -2,
  OC_AXIS_IS_OPEN = -3,
  OC_AXIS_IS_EMPTY = -4
};
enum { OC_NO_AXIS = -1, OC_UNKNOWN_AXIS = -2 };

/// As `nn::State`.
typedef struct OcStatePlan {
  const OcStateAxis *axes;
  /// The output that is its next value.
  const OcValueInfo *next;
  /// The axis that the model only appends to, or `OC_NO_AXIS`. It has spare
  /// rows, and the shapes of the state and of `next` end with its length.
  int64_t appended_axis;
  /// This may also be `OC_UNKNOWN_AXIS`.
  int64_t batch_axis;
} OcStatePlan;

/// What `OcModel.program` points to. The entry function has the states as
/// further inputs and outputs, after the model's.
typedef struct OcProgram {
  /// One for each of the model's CPUs.
  OcEntry *const *entries;
  /// One more than the largest number of a block that it uses.
  size_t block_count;
  const void *weights;
  size_t weight_bytes;
  /// For each output, the input that it may be computed over, or -1.
  const int64_t *ties;
  const OcStatePlan *states;
} OcProgram;

/// An input of the entry function.
typedef struct OcArgument {
  /// The contiguous elements: the caller's, a state's, or those in `copy`.
  const void *data;
  size_t bytes;
  /// It may be that of the last call's output, and so lasts only until this
  /// call has one.
  const int64_t *shape;
  OcBlock copy;
} OcArgument;

/// An output of the entry function.
typedef struct OcResult {
  const OcValueInfo *info;
  /// The caller's, or a state's.
  OcOutput *output;
  /// Its `tensor` when the call began.
  OcTensor wanted;
  /// The context's memory for it, and what that was if an input lies there.
  OcBlock elements, earlier;
  uint32_t rank;
  int64_t *shape;
} OcResult;

typedef struct OcState {
  /// The value, and where one that cannot be computed over it is put.
  OcBlock elements, spare;
  /// False while its dynamic sizes are undecided.
  bool has_begun;
  /// With the spare rows, and then the length without those.
  int64_t *shape;
  /// The shape and then the strides that `oc_get_state` gives.
  int64_t *view;
  OcOutput next;
} OcState;

/// A context, with the arguments of the call that is in progress.
struct OcCall {
  OcContext context;
  OcOptions options;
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
  OcArgument *arguments;
  OcResult *results;
  OcState *states;
  OcMessage message;
};

static inline const OcProgram *oc_program(const OcCall *call) {
  return (const OcProgram *)call->context.model->program;
}

/// Forgets the last failure.
void oc_clear_status(OcCall *call);

/// Fails the call, and returns its message for the caller to write.
OcMessage *oc_fail_call(OcCall *call, OcStatus status);

/// Fails the call, and returns null.
void *oc_out_of_memory(OcCall *call, uint64_t bytes);

/// Fails the call if it has been cancelled, and otherwise returns true.
bool oc_heed_watch(OcCall *call);

/// The same, but quicker, after `work` cycles in which the watch was not asked.
static inline bool oc_goes_on(OcCall *call, int64_t work) {
  call->watch.work += work;
  return (call->watch.work < OC_WORK_PER_POLL &&
          !oc_is_cancelled(call->watch.cancellation)) ||
         oc_heed_watch(call);
}
