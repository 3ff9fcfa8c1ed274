#include "runtime/inputs.h"

#include <inttypes.h>
#include <string.h>

/// Fails the call, and returns its message for the caller to finish.
static OcMessage *reject(OcCall *call, const OcValueInfo *info) {
  call->status = OC_INVALID_ARGUMENT;
  oc_message_add(&call->message, "input '%s' ", info->name);
  return &call->message;
}

static void reject_shape(OcCall *call, const OcValueInfo *info,
                         const OcTensor *input) {
  OcMessage *message = reject(call, info);
  oc_message_add(message, "has shape [");
  for (uint32_t axis = 0; axis < input->rank; ++axis)
    oc_message_add(message, "%s%" PRId64, axis ? ", " : "", input->shape[axis]);
  oc_message_add(message, "], but the model takes [");
  for (uint32_t axis = 0; axis < info->rank; ++axis) {
    const OcDim *dim = &info->dims[axis];
    if (dim->symbol)
      oc_message_add(message, "%s%s", axis ? ", " : "", dim->symbol);
    else
      oc_message_add(message, "%s%" PRId64, axis ? ", " : "", dim->size);
  }
  oc_message_add(message, "]");
}

static bool has_one_element(const OcTensor *input) {
  for (uint32_t axis = 0; axis < input->rank; ++axis)
    if (input->shape[axis] != 1)
      return false;
  return true;
}

/// The number of elements, or -1 if the shape is not one that the model takes.
static int64_t count_elements(const OcValueInfo *info, const OcTensor *input) {
  if (input->rank != info->rank)
    return info->rank == 0 && has_one_element(input) ? 1 : -1;
  int64_t count = 1;
  for (uint32_t axis = 0; axis < input->rank; ++axis) {
    int64_t size = input->shape[axis];
    bool fits = info->dims[axis].symbol ? size >= 0 && size <= OC_MAX_SIZE
                                        : size == info->dims[axis].size;
    if (!fits || __builtin_mul_overflow(count, size, &count) ||
        count > OC_MAX_SIZE)
      return -1;
  }
  return count;
}

/// The first of the trailing axes that are contiguous, and their elements.
static uint32_t contiguous_from(const OcTensor *input, int64_t *elements) {
  uint32_t axis = input->rank;
  for (*elements = 1; axis > 0; *elements *= input->shape[--axis])
    if (input->strides && input->shape[axis - 1] != 1 &&
        input->strides[axis - 1] != *elements)
      break;
  return axis;
}

typedef struct Copy {
  const OcTensor *input;
  int64_t element_size;
  /// From this axis on the elements are one run of `run_size` bytes.
  uint32_t run_axis;
  size_t run_size;
  char *target;
} Copy;

static void copy_axis(Copy *copy, uint32_t axis, const char *source) {
  if (axis == copy->run_axis) {
    memcpy(copy->target, source, copy->run_size);
    copy->target += copy->run_size;
    return;
  }
  int64_t stride = copy->input->strides[axis] * copy->element_size;
  for (int64_t i = 0; i < copy->input->shape[axis]; ++i)
    copy_axis(copy, axis + 1, source + i * stride);
}

/// True if this call's outputs may overwrite or free `data`.
static bool is_in_an_output(const OcCall *call, const void *data) {
  if (call->options.allocate_output)
    return false;
  for (size_t i = 0; i < call->context.model->output_count; ++i) {
    const OcBlock *block = &call->output_states[i].elements;
    if ((uintptr_t)data - (uintptr_t)block->data < block->capacity)
      return true;
  }
  return false;
}

static void copy_if_needed(OcCall *call, const OcTensor *input, int64_t count,
                           OcInputState *state) {
  int64_t run = 0, size = (int64_t)oc_type_info(input->type).size;
  uint32_t run_axis = contiguous_from(input, &run);
  if (run_axis == 0 && !is_in_an_output(call, input->data))
    return;
  if (!oc_block_reserve(&state->copy, (size_t)(count * size))) {
    oc_out_of_memory(call, (size_t)(count * size));
    return;
  }
  Copy copy = {input, size, run_axis, (size_t)(run * size), state->copy.data};
  copy_axis(&copy, 0, input->data);
  state->data = state->copy.data;
}

void oc_accept_input(OcCall *call, size_t number) {
  const OcValueInfo *info = &call->context.model->inputs[number];
  const OcTensor *input = &call->inputs[number];
  if (input->type != info->type) {
    oc_message_add(reject(call, info), "has type %s, but the model takes %s",
                   oc_type_info(input->type).name,
                   oc_type_info(info->type).name);
    return;
  }
  if (input->rank > 0 && !input->shape) {
    oc_message_add(reject(call, info), "has no shape");
    return;
  }
  int64_t count = count_elements(info, input);
  OcInputState *state = &call->input_states[number];
  state->data = input->data;
  if (count < 0)
    reject_shape(call, info, input);
  else if (count > 0 && !input->data)
    oc_message_add(reject(call, info), "has no data");
  else if (count > 0)
    copy_if_needed(call, input, count, state);
}
