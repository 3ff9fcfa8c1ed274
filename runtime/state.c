#include "runtime/state.h"

#include "runtime/tensors.h"

#include <inttypes.h>
#include <string.h>

size_t oc_state_bytes(const OcCall *call, size_t number, uint32_t first) {
  const OcValueInfo *info = &call->context.model->states[number];
  size_t bytes = oc_type_info(info->type).size;
  for (uint32_t axis = first; axis < info->rank; ++axis)
    if (__builtin_mul_overflow(bytes, (size_t)call->states[number].shape[axis],
                               &bytes))
      bytes = SIZE_MAX; // A later size of 0 still wins.
  return bytes;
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
    return info->dims[axis].size;
  if (source.input == OC_AXIS_GROWS || !has_inputs)
    return 0;
  if (source.input != OC_AXIS_IS_OPEN)
    return call->arguments[source.input].shape[source.input_axis];
  size_t capacity = call->options.state_capacity;
  if (capacity > 0 && capacity <= (size_t)OC_MAX_SIZE)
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
    int64_t size = first_size(call, number, axis, has_inputs);
    if (size < 0)
      return false;
    state->shape[oc_stored_axis(&oc_program(call)->states[number], axis)] =
        size;
  }
  size_t bytes = oc_state_bytes(call, number, 0);
  if (!oc_block_reserve(&state->elements, bytes))
    return oc_out_of_memory(call, bytes);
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

void *oc_reserve_spare(OcCall *call, size_t number, size_t bytes,
                       size_t row_bytes) {
  OcBlock *spare = &call->states[number].spare;
  size_t capacity = call->options.state_capacity, wanted = 0;
  // Memory that is not yet written costs only addresses.
  if (capacity == 0 || __builtin_mul_overflow(capacity, row_bytes, &wanted))
    wanted = 2 * bytes;
  bool is_appended = oc_program(call)->states[number].appended_axis >= 0;
  return (is_appended ? oc_block_reserve_up_to(spare, bytes, wanted)
                      : oc_block_reserve(spare, bytes))
             ? spare->data
             : oc_out_of_memory(call, bytes);
}

static bool stays_in_place(const OcCall *call, size_t number) {
  const OcModel *model = call->context.model;
  return oc_program(call)->states[number].appended_axis >= 0 &&
         oc_program(call)->ties[model->output_count + number] ==
             (int64_t)(model->input_count + number);
}

void *oc_place_state(OcCall *call, size_t number, size_t bytes) {
  size_t row_bytes = oc_state_bytes(call, number, 1);
  if (oc_program(call)->states[number].appended_axis >= 0 && row_bytes > 0 &&
      !has_room(call, number, bytes / row_bytes))
    return NULL;
  const OcBlock *elements = &call->states[number].elements;
  return stays_in_place(call, number) && bytes <= elements->capacity
             ? elements->data
             : oc_reserve_spare(call, number, bytes, row_bytes);
}

/// The next call must be able to take it.
static bool check_next_value(OcCall *call, size_t number) {
  const OcStatePlan *plan = &oc_program(call)->states[number];
  OcTensor next = call->states[number].next.tensor;
  int64_t shape[next.rank + 1];
  for (uint32_t axis = 0; axis < next.rank; ++axis)
    shape[axis] = next.shape[oc_stored_axis(plan, axis)];
  next.shape = shape;
  if (oc_check_state(call, number, &next) >= 0)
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
  for (size_t i = 0; i < model->state_count; ++i) {
    OcState *state = &call->states[i];
    state->has_begun = true;
    memcpy(state->shape, state->next.tensor.shape,
           model->states[i].rank * sizeof(int64_t));
    if (state->next.tensor.data == state->elements.data)
      continue;
    oc_block_swap(&state->elements, &state->spare);
    if (stays_in_place(call, i))
      oc_block_free(&state->spare);
  }
}
