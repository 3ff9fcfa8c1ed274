#include "runtime/tensors.h"

#include <inttypes.h>
#include <string.h>

/// Fails the call, and returns its message for the caller to finish.
static OcMessage *reject(OcCall *call, const char *kind,
                         const OcValueInfo *info) {
  OcMessage *message = oc_fail_call(call, OC_INVALID_ARGUMENT);
  oc_message_add(message, "%s '%s' ", kind, info->name);
  return message;
}

static void explain_shape(OcMessage *message, const OcValueInfo *info,
                          const OcTensor *input) {
  oc_message_add(message, "has shape ");
  oc_message_add_shape(message, input->shape, input->rank);
  oc_message_add(message, ", but the model takes [");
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

int64_t oc_check_tensor(OcCall *call, const char *kind, const OcValueInfo *info,
                        const OcTensor *tensor) {
  if (tensor->type != info->type) {
    oc_message_add(
        reject(call, kind, info), "has type %s, but the model takes %s",
        oc_type_info(tensor->type).name, oc_type_info(info->type).name);
    return -1;
  }
  if (tensor->rank > 0 && !tensor->shape) {
    oc_message_add(reject(call, kind, info), "has no shape");
    return -1;
  }
  int64_t count = count_elements(info, tensor);
  if (count < 0)
    explain_shape(reject(call, kind, info), info, tensor);
  else if (count > 0 && !tensor->data)
    oc_message_add(reject(call, kind, info), "has no data");
  else
    return count * (int64_t)oc_type_info(info->type).size;
  return -1;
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

bool oc_is_contiguous(const OcTensor *tensor) {
  int64_t run = 0;
  return contiguous_from(tensor, &run) == 0;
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

void oc_copy_tensor(const OcTensor *tensor, void *target) {
  int64_t run = 0, size = (int64_t)oc_type_info(tensor->type).size;
  uint32_t run_axis = contiguous_from(tensor, &run);
  Copy copy = {tensor, size, run_axis, (size_t)(run * size), target};
  copy_axis(&copy, 0, tensor->data);
}
