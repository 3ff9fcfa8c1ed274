#include "runtime/outputs.h"

#include "runtime/inputs.h"
#include "runtime/state.h"

#include <inttypes.h>
#include <string.h>

void oc_accept_outputs(OcCall *call, OcOutput *outputs) {
  for (size_t i = 0; i < call->context.model->output_count; ++i) {
    OcResult *result = &call->results[i];
    result->output = &outputs[i];
    result->wanted = outputs[i].tensor;
    result->rank = result->info->rank;
  }
}

static void *use_buffer(OcCall *call, size_t number, uint64_t bytes) {
  const OcResult *result = &call->results[number];
  const OcOutput *output = result->output;
  if (bytes > output->capacity) {
    oc_message_add(oc_fail_call(call, OC_BUFFER_TOO_SMALL),
                   "output '%s' takes %" PRIu64
                   " bytes, but its buffer has %zu",
                   result->info->name, bytes, output->capacity);
    return NULL;
  }
  // Rows have the same places in both only if the sizes are equal.
  int64_t tie = oc_program(call)->ties[number];
  OcArgument *tied = tie >= 0 ? &call->arguments[tie] : NULL;
  if (tied && tied->data == output->buffer && tied->bytes != bytes &&
      !oc_detach_argument(call, tied))
    return NULL;
  return output->buffer;
}

static void *find_memory(OcCall *call, size_t number, uint64_t bytes) {
  size_t output_count = call->context.model->output_count;
  if (number >= output_count)
    return oc_place_state(call, number - output_count, bytes);
  OcResult *result = &call->results[number];
  if (result->output->buffer)
    return use_buffer(call, number, bytes);
  void *memory = NULL;
  if (!call->options.allocate_output) {
    if (oc_block_reserve(&result->elements, bytes))
      memory = result->elements.data;
  } else if (bytes <= OC_MOST_BYTES) {
    memory = call->options.allocate_output(call->options.user, number, bytes);
  }
  return memory ? memory : oc_out_of_memory(call, bytes);
}

void *oc_place_output(OcCall *call, size_t number, uint64_t bytes) {
  OcResult *result = &call->results[number];
  void *memory = find_memory(call, number, bytes);
  result->output->size = bytes < SIZE_MAX ? bytes : SIZE_MAX;
  result->output->tensor =
      (OcTensor){result->info->type, result->rank, result->shape, NULL, memory};
  return memory;
}

static bool is_wanted(const OcResult *result) {
  const OcTensor *wanted = &result->wanted;
  return wanted->type == result->info->type && wanted->rank == result->rank &&
         (wanted->rank == 0 || memcmp(wanted->shape, result->shape,
                                      wanted->rank * sizeof(int64_t)) == 0);
}

static void reject_buffer(OcCall *call, const OcResult *result) {
  OcMessage *message = oc_fail_call(call, OC_INVALID_ARGUMENT);
  oc_message_add(message, "output '%s' is %s ", result->info->name,
                 oc_type_info(result->info->type).name);
  oc_message_add_shape(message, result->shape, result->rank);
  oc_message_add(message, ", but its buffer is %s ",
                 oc_type_info(result->wanted.type).name);
  oc_message_add_shape(message, result->wanted.shape, result->wanted.rank);
}

bool oc_shape_output(OcCall *call, size_t number, const int64_t *shape) {
  OcResult *result = &call->results[number];
  OcTensor *wanted = &result->wanted;
  bool is_checked = call->options.checks_buffers && result->output->buffer;
  if (is_checked && wanted->rank > 0 && !wanted->shape) {
    oc_message_add(oc_fail_call(call, OC_INVALID_ARGUMENT),
                   "the buffer of output '%s' has no shape",
                   result->info->name);
    return false;
  }
  // A caller may ask for the last call's shape by leaving it there.
  int64_t last[result->info->rank + 1];
  if (is_checked && wanted->shape == result->shape &&
      wanted->rank <= result->info->rank)
    wanted->shape = memcpy(last, result->shape, wanted->rank * sizeof *last);

  result->rank = 0;
  for (uint32_t i = 0; i < result->info->rank; ++i)
    if (shape[i] >= 0)
      result->shape[result->rank++] = shape[i];
  result->output->tensor.rank = result->rank;
  bool fits = !is_checked || is_wanted(result);
  if (!fits)
    reject_buffer(call, result);
  wanted->shape = NULL;
  return fits;
}
