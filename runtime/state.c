#include "runtime/state.h"

#include "runtime/tensors.h"

#include <inttypes.h>
#include <string.h>

static size_t bytes_from(const OcValueInfo *info, const int64_t *shape,
                         int64_t first) {
  size_t bytes = oc_type_info(info->type).size;
  for (int64_t axis = first; axis < info->rank; ++axis)
    if (__builtin_mul_overflow(bytes, shape[axis], &bytes))
      bytes = SIZE_MAX; // A later size of 0 still wins.
  return bytes;
}

size_t oc_state_bytes(const OcCall *call, size_t number, int64_t first) {
  return bytes_from(&call->context.model->states[number],
                    call->states[number].shape, first);
}

void oc_state_shape(const OcCall *call, size_t number, int64_t *shape) {
  int64_t rank = call->context.model->states[number].rank,
          appended = oc_program(call)->states[number].appended_axis;
  for (int64_t axis = 0; axis < rank; ++axis)
    shape[axis] = call->states[number].shape[axis == appended ? rank : axis];
}

static bool stays_in_place(const OcCall *call, size_t number) {
  const OcModel *model = call->context.model;
  return oc_program(call)->states[number].appended_axis >= 0 &&
         oc_program(call)->ties[model->output_count + number] ==
             (int64_t)(model->input_count + number);
}

/// Gives `axis` as many rows as there is a use for, or else returns false.
/// Memory that is not yet written costs only addresses.
static bool reserve_spare_rows(const OcCall *call, const OcValueInfo *info,
                               int64_t *shape, int64_t axis, OcBlock *block) {
  size_t length = (size_t)shape[info->rank],
         capacity = call->options.state_capacity;
  shape[axis] = 1;
  // With an odd number, heads are not a multiple of a page apart.
  size_t row = bytes_from(info, shape, 0),
         rows = (capacity > 0 ? capacity : length + length / 2) | 1;
  if (row == 0 || rows > (uint64_t)OC_MAX_SIZE / row ||
      !oc_block_reserve(block, (uint64_t)rows * row))
    return false;
  shape[axis] = (int64_t)(capacity > 0 ? rows : block->capacity / row);
  return true;
}

bool oc_lay_out_state(OcCall *call, size_t number, int64_t *shape,
                      OcBlock *block) {
  const OcValueInfo *info = &call->context.model->states[number];
  int64_t axis = oc_program(call)->states[number].appended_axis;
  shape[info->rank] = axis >= 0 ? shape[axis] : 0;
  if (stays_in_place(call, number)) {
    if (reserve_spare_rows(call, info, shape, axis, block))
      return true;
    shape[axis] = shape[info->rank];
  }
  size_t bytes = bytes_from(info, shape, 0);
  return oc_block_reserve(block, bytes) || oc_out_of_memory(call, bytes);
}

/// Fails the call unless an axis that grows may be this long.
static bool has_room(OcCall *call, size_t number, uint64_t length) {
  size_t capacity = call->options.state_capacity;
  if (capacity == 0 || length <= capacity)
    return true;
  oc_message_add(oc_fail_call(call, OC_STATE_FULL),
                 "state '%s' would have length %" PRIu64
                 ", but its capacity is %zu",
                 call->context.model->states[number].name, length, capacity);
  return false;
}

int64_t oc_check_state(OcCall *call, size_t number, const OcTensor *value) {
  const OcValueInfo *info = &call->context.model->states[number];
  int64_t bytes = oc_check_tensor(call, "state", info, value);
  for (uint32_t axis = 0; bytes >= 0 && axis < info->rank; ++axis)
    if (oc_program(call)->states[number].axes[axis].input == OC_AXIS_GROWS &&
        !has_room(call, number, (uint64_t)value->shape[axis]))
      return -1;
  return bytes;
}

/// The size with which an axis begins, or -1 after failing the call.
static int64_t first_size(OcCall *call, size_t number, uint32_t axis,
                          bool has_inputs) {
  const OcValueInfo *info = &call->context.model->states[number];
  OcStateAxis source = oc_program(call)->states[number].axes[axis];
  if (source.input == OC_AXIS_IS_FIXED)
    return source.value;
  if (source.input == OC_AXIS_GROWS || source.input == OC_AXIS_IS_EMPTY ||
      !has_inputs)
    return 0;
  if (source.input != OC_AXIS_IS_OPEN)
    return call->arguments[source.input].shape[source.value];
  size_t capacity = call->options.state_capacity;
  if (capacity > 0 && capacity <= (uint64_t)OC_MAX_SIZE)
    return (int64_t)capacity;
  oc_message_add(oc_fail_call(call, OC_INVALID_ARGUMENT),
                 "no input gives the size %s of state '%s'; set the state "
                 "first, or give that size as the capacity",
                 info->dims[axis].symbol, info->name);
  return -1;
}

bool oc_zero_state(OcCall *call, size_t number, bool has_inputs) {
  OcState *state = &call->states[number];
  for (uint32_t axis = 0; axis < call->context.model->states[number].rank;
       ++axis) {
    state->shape[axis] = first_size(call, number, axis, has_inputs);
    if (state->shape[axis] < 0)
      return false;
  }
  size_t bytes = oc_state_bytes(call, number, 0);
  if (!oc_lay_out_state(call, number, state->shape, &state->elements))
    return false;
  memset(state->elements.data, 0, bytes);
  return true;
}

bool oc_enter_states(OcCall *call) {
  const OcModel *model = call->context.model;
  for (size_t i = 0; i < model->state_count; ++i) {
    OcState *state = &call->states[i];
    if (!state->has_begun && !oc_zero_state(call, i, /*has_inputs=*/true))
      return false;
    call->arguments[model->input_count + i] = (OcArgument){
        state->elements.data, oc_state_bytes(call, i, 0), state->shape};
  }
  return true;
}

/// The model need not write all the rows that it adds, as for a sample that is
/// shorter than the others.
static void zero_added_rows(OcCall *call, size_t number, int64_t length) {
  const OcState *state = &call->states[number];
  int64_t axis = oc_program(call)->states[number].appended_axis,
          first = state->shape[call->context.model->states[number].rank];
  if (length <= first || length > state->shape[axis])
    return;
  size_t all = oc_state_bytes(call, number, 0),
         line = oc_state_bytes(call, number, axis),
         row = oc_state_bytes(call, number, axis + 1);
  for (size_t start = 0; start < all; start += line)
    memset((char *)state->elements.data + start + (size_t)first * row, 0,
           (size_t)(length - first) * row);
}

void *oc_place_state(OcCall *call, size_t number, uint64_t bytes) {
  const OcModel *model = call->context.model;
  OcState *state = &call->states[number];
  if (stays_in_place(call, number)) {
    int64_t length = call->results[model->output_count + number]
                         .shape[model->states[number].rank];
    if (!has_room(call, number, (uint64_t)length))
      return NULL;
    if (bytes == oc_state_bytes(call, number, 0)) {
      zero_added_rows(call, number, length);
      return state->elements.data;
    }
  }
  return oc_block_reserve(&state->spare, bytes) ? state->spare.data
                                                : oc_out_of_memory(call, bytes);
}

/// Fails the call unless a next value of this shape has the state's samples.
static bool keeps_samples(OcCall *call, size_t number, const int64_t *shape) {
  int64_t axis = oc_program(call)->states[number].batch_axis;
  if (axis < 0 || shape[axis] >= call->states[number].shape[axis])
    return true;
  oc_message_add(oc_fail_call(call, OC_INVALID_ARGUMENT),
                 "state '%s' has %" PRId64 " samples, but would get %" PRId64,
                 call->context.model->states[number].name,
                 call->states[number].shape[axis], shape[axis]);
  return false;
}

/// The next call must be able to take it.
static bool check_next_value(OcCall *call, size_t number) {
  const OcStatePlan *plan = &oc_program(call)->states[number];
  OcTensor next = call->states[number].next.tensor;
  int64_t shape[next.rank + 1];
  next.shape = memcpy(shape, next.shape, next.rank * sizeof *shape);
  if (plan->appended_axis >= 0)
    shape[plan->appended_axis] = shape[--next.rank];
  if (oc_check_state(call, number, &next) >= 0 &&
      keeps_samples(call, number, shape))
    return true;
  if (call->status == OC_INVALID_ARGUMENT) {
    call->status = OC_MODEL_ERROR;
    oc_message_add(&call->message, "; that is its next value, output '%s'",
                   plan->next->name);
  }
  return false;
}

void oc_commit_states(OcCall *call) {
  const OcModel *model = call->context.model;
  for (size_t i = 0; i < model->state_count; ++i)
    if (!check_next_value(call, i))
      return;
  if (model->state_count > 0 && call->options.last_poll &&
      call->options.last_poll(call->options.user)) {
    oc_message_add(oc_fail_call(call, OC_CANCELLED), "%s",
                   oc_status_text(OC_CANCELLED));
    return;
  }
  for (size_t i = 0; i < model->state_count; ++i) {
    OcState *state = &call->states[i];
    state->has_begun = true;
    size_t sizes = model->states[i].rank +
                   (oc_program(call)->states[i].appended_axis >= 0);
    memcpy(state->shape, state->next.tensor.shape, sizes * sizeof(int64_t));
    if (state->next.tensor.data == state->elements.data)
      continue;
    oc_block_swap(&state->elements, &state->spare);
    if (stays_in_place(call, i))
      oc_block_free(&state->spare);
  }
}
