#include "runtime/state_edits.h"

#include "runtime/state.h"
#include "runtime/tensors.h"

#include <inttypes.h>
#include <string.h>

static OcCall *begin_edit(OcContext *context) {
  oc_clear_status((OcCall *)context);
  return (OcCall *)context;
}

static OcMessage *refuse(OcCall *call) {
  return oc_fail_call(call, OC_INVALID_ARGUMENT);
}

/// It is -1 if no axis grows.
static int64_t length_of(const OcCall *call, size_t number) {
  uint32_t rank = call->context.model->states[number].rank;
  int64_t shape[rank + 1], length = -1;
  oc_state_shape(call, number, shape);
  for (uint32_t axis = 0; axis < rank; ++axis) {
    int64_t size = call->states[number].has_begun ? shape[axis] : 0;
    if (oc_program(call)->states[number].axes[axis].input == OC_AXIS_GROWS &&
        size > length)
      length = size;
  }
  return length;
}

int64_t oc_rt_state_length(const OcContext *context) {
  int64_t longest = -1;
  for (size_t i = 0; i < context->model->state_count; ++i) {
    int64_t length = length_of((const OcCall *)context, i);
    longest = length > longest ? length : longest;
  }
  return longest;
}

void oc_rt_reset_state(OcContext *context) {
  OcCall *call = begin_edit(context);
  for (size_t i = 0; i < context->model->state_count; ++i)
    call->states[i].has_begun = false;
}

OcStatus oc_rt_rewind_state(OcContext *context, int64_t length) {
  OcCall *call = begin_edit(context);
  const OcModel *model = context->model;
  int64_t longest = oc_rt_state_length(context);
  for (size_t i = 0; i < model->state_count && call->status == OC_OK; ++i) {
    if (oc_program(call)->states[i].appended_axis < 0)
      oc_message_add(refuse(call),
                     "state '%s' cannot be rewound, since the model does not "
                     "just append to it",
                     model->states[i].name);
    else if (length_of(call, i) != longest)
      oc_message_add(refuse(call),
                     "state '%s' cannot be rewound, since it has length "
                     "%" PRId64 " and another has %" PRId64,
                     model->states[i].name, length_of(call, i), longest);
  }
  if (call->status == OC_OK && (length < 0 || length > longest))
    oc_message_add(refuse(call),
                   "a state of length %" PRId64
                   " cannot be rewound to %" PRId64,
                   longest, length);
  for (size_t i = 0; i < model->state_count && call->status == OC_OK; ++i)
    call->states[i].shape[model->states[i].rank] = length;
  return call->status;
}

/// Fails the call unless `order` applies to this state.
static bool can_reorder(OcCall *call, size_t number, const int64_t *order,
                        size_t count) {
  const OcValueInfo *info = &call->context.model->states[number];
  const OcStatePlan *plan = &oc_program(call)->states[number];
  if (plan->batch_axis == OC_UNKNOWN_AXIS) {
    oc_message_add(refuse(call),
                   "the model does not show which axis of state '%s' is the "
                   "batch; name it 'batch' there and in an input with --shape",
                   info->name);
    return false;
  }
  if (!call->states[number].has_begun) {
    oc_message_add(refuse(call), "state '%s' has no samples yet", info->name);
    return false;
  }
  int64_t samples = call->states[number].shape[plan->batch_axis];
  if (!info->dims[plan->batch_axis].symbol && count != (size_t)samples)
    oc_message_add(refuse(call),
                   "the order has %zu samples, but state '%s' always has "
                   "%" PRId64,
                   count, info->name, samples);
  for (size_t i = 0; i < count && call->status == OC_OK; ++i)
    if (order[i] < 0 || order[i] >= samples)
      oc_message_add(refuse(call),
                     "the order names sample %" PRId64
                     ", but state '%s' has %" PRId64,
                     order[i], info->name, samples);
  return call->status == OC_OK;
}

typedef struct Gather {
  const OcCall *call;
  size_t number;
  const int64_t *order;
  size_t count;
} Gather;

/// The bytes of the axes from `first` on, once the samples are gathered.
static size_t gathered_bytes(const Gather *gather, int64_t first) {
  int64_t batch = oc_program(gather->call)->states[gather->number].batch_axis;
  size_t bytes = oc_state_bytes(gather->call, gather->number, first);
  if (first <= batch &&
      __builtin_mul_overflow(
          bytes / (size_t)gather->call->states[gather->number].shape[batch],
          gather->count, &bytes))
    return SIZE_MAX;
  return bytes;
}

/// It leaves out the spare rows.
static void gather_axis(const Gather *gather, int64_t axis, const char *source,
                        char *target) {
  const OcCall *call = gather->call;
  const OcStatePlan *plan = &oc_program(call)->states[gather->number];
  if (axis > plan->batch_axis && axis > plan->appended_axis) {
    memcpy(target, source, oc_state_bytes(call, gather->number, axis));
    return;
  }
  const int64_t *shape = call->states[gather->number].shape;
  int64_t rank = call->context.model->states[gather->number].rank;
  bool is_batch = axis == plan->batch_axis;
  size_t count = is_batch
                     ? gather->count
                     : (size_t)shape[axis == plan->appended_axis ? rank : axis],
         step = oc_state_bytes(call, gather->number, axis + 1),
         target_step = gathered_bytes(gather, axis + 1);
  if (axis > plan->batch_axis && axis == plan->appended_axis) {
    memcpy(target, source, count * step);
    return;
  }
  for (size_t i = 0; i < count; ++i)
    gather_axis(gather, axis + 1,
                source + (is_batch ? (size_t)gather->order[i] : i) * step,
                target + i * target_step);
}

/// Writes the samples in their new order to the state's spare block, or fails
/// the call.
static bool gather_samples(OcCall *call, size_t number, const int64_t *order,
                           size_t count) {
  Gather gather = {call, number, order, count};
  OcState *state = &call->states[number];
  size_t bytes = gathered_bytes(&gather, 0);
  if (!oc_block_reserve(&state->spare, bytes))
    return oc_out_of_memory(call, bytes);
  if (bytes > 0)
    gather_axis(&gather, 0, state->elements.data, state->spare.data);
  return true;
}

static bool keeps_order(const OcCall *call, size_t number, const int64_t *order,
                        size_t count) {
  const OcStatePlan *plan = &oc_program(call)->states[number];
  if (plan->batch_axis == OC_NO_AXIS)
    return true;
  for (size_t i = 0; i < count; ++i)
    if (order[i] != (int64_t)i)
      return false;
  return call->states[number].shape[plan->batch_axis] == (int64_t)count;
}

OcStatus oc_rt_reorder_state(OcContext *context, const int64_t *order,
                             size_t count) {
  OcCall *call = begin_edit(context);
  const OcStatePlan *plans = oc_program(call)->states;
  size_t state_count = context->model->state_count;
  if (!order || count == 0) {
    oc_message_add(refuse(call), "the order has no samples");
    return call->status;
  }
  for (size_t i = 0; i < state_count; ++i)
    if (plans[i].batch_axis != OC_NO_AXIS &&
        !can_reorder(call, i, order, count))
      return call->status;
  for (size_t i = 0; i < state_count; ++i)
    if (!keeps_order(call, i, order, count) &&
        !gather_samples(call, i, order, count))
      return call->status;
  for (size_t i = 0; i < state_count; ++i) {
    if (keeps_order(call, i, order, count))
      continue;
    OcState *state = &call->states[i];
    oc_block_swap(&state->elements, &state->spare);
    state->shape[plans[i].batch_axis] = (int64_t)count;
  }
  return OC_OK;
}

/// Fails the call unless there is such a state, and a tensor for it.
static bool names_state(OcCall *call, size_t number, const OcTensor *tensor) {
  size_t count = call->context.model->state_count;
  if (number >= count)
    oc_message_add(refuse(call), "the model has %zu states, and no number %zu",
                   count, number);
  else if (!tensor)
    oc_message_add(refuse(call), "the tensor is null");
  return call->status == OC_OK;
}

OcStatus oc_rt_get_state(OcContext *context, size_t number, OcTensor *view) {
  OcCall *call = begin_edit(context);
  if (!names_state(call, number, view))
    return call->status;
  OcState *state = &call->states[number];
  if (!state->has_begun && !oc_zero_state(call, number, /*has_inputs=*/false))
    return call->status;
  const OcValueInfo *info = &context->model->states[number];
  int64_t *shape = state->view, *strides = shape + info->rank;
  oc_state_shape(call, number, shape);
  for (uint32_t axis = 0; axis < info->rank; ++axis)
    strides[axis] = (int64_t)(oc_state_bytes(call, number, axis + 1) /
                              oc_type_info(info->type).size);
  *view =
      (OcTensor){info->type, info->rank, shape, strides, state->elements.data};
  return OC_OK;
}

/// Moves the state's lines, which lie in its first `bytes`, to their places
/// between the spare rows.
static void spread_lines(OcCall *call, size_t number, size_t bytes) {
  const OcState *state = &call->states[number];
  int64_t axis = oc_program(call)->states[number].appended_axis,
          length = state->shape[call->context.model->states[number].rank];
  size_t used = (size_t)length * oc_state_bytes(call, number, axis + 1),
         line = oc_state_bytes(call, number, axis);
  char *data = state->elements.data;
  for (size_t i = bytes / used; i-- > 0;)
    memmove(data + i * line, data + i * used, used);
}

/// True for what `oc_get_state` gives before a call has decided the sizes.
static bool is_undecided(const OcStatePlan *plan, const OcTensor *value) {
  for (uint32_t axis = 0; axis < value->rank; ++axis) {
    int64_t input = plan->axes[axis].input;
    if (value->shape[axis] == 0 && (input >= 0 || input == OC_AXIS_IS_OPEN))
      return true;
  }
  return false;
}

OcStatus oc_rt_set_state(OcContext *context, size_t number,
                         const OcTensor *value) {
  OcCall *call = begin_edit(context);
  int64_t bytes = names_state(call, number, value)
                      ? oc_check_state(call, number, value)
                      : -1;
  if (bytes < 0)
    return call->status;

  uint32_t rank = context->model->states[number].rank;
  int64_t shape[rank + 1];
  for (uint32_t axis = 0; axis < rank; ++axis)
    shape[axis] = value->shape[axis];
  OcState *state = &call->states[number];
  if (!oc_lay_out_state(call, number, shape, &state->spare))
    return call->status;
  if (bytes > 0)
    oc_copy_tensor(value, state->spare.data);
  oc_block_swap(&state->elements, &state->spare);
  oc_block_free(&state->spare);
  memcpy(state->shape, shape, sizeof shape);
  state->has_begun = !is_undecided(&oc_program(call)->states[number], value);
  if (bytes > 0 && oc_program(call)->states[number].appended_axis >= 0)
    spread_lines(call, number, (size_t)bytes);
  return OC_OK;
}
