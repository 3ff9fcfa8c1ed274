#include "runtime/inputs.h"

#include "runtime/tensors.h"

#include <string.h>

static bool lies_in(const void *data, const void *start, size_t bytes) {
  return (uintptr_t)data - (uintptr_t)start < bytes;
}

/// True if an output's buffer overlaps the input, unless it is that input's own
/// and the model can compute the one over the other.
static bool is_in_a_buffer(const OcCall *call, size_t input) {
  const OcArgument *argument = &call->arguments[input];
  for (size_t i = 0; i < call->context.model->output_count; ++i) {
    const OcOutput *output = call->results[i].output;
    if (!output->buffer || (output->buffer == argument->data &&
                            oc_program(call)->ties[i] == (int64_t)input))
      continue;
    if (lies_in(argument->data, output->buffer, output->capacity) ||
        lies_in(output->buffer, argument->data, argument->bytes))
      return true;
  }
  return false;
}

/// An output of the context's that has come back as an input stays where it is,
/// and the next one goes elsewhere.
static void set_aside_fed_outputs(OcCall *call) {
  const OcModel *model = call->context.model;
  for (size_t i = 0; i < model->output_count; ++i) {
    OcResult *result = &call->results[i];
    for (size_t j = 0; result->elements.data && j < model->input_count; ++j) {
      if (lies_in(call->arguments[j].data, result->elements.data,
                  result->elements.capacity)) {
        oc_block_swap(&result->elements, &result->earlier);
        break;
      }
    }
  }
}

static bool reserve_copy(OcCall *call, OcArgument *argument) {
  return oc_block_reserve(&argument->copy, argument->bytes) ||
         oc_out_of_memory(call, argument->bytes);
}

bool oc_detach_argument(OcCall *call, OcArgument *argument) {
  if (!reserve_copy(call, argument))
    return false;
  argument->data = memcpy(argument->copy.data, argument->data, argument->bytes);
  return true;
}

static bool accept_input(OcCall *call, size_t number, const OcTensor *input) {
  int64_t bytes = oc_check_tensor(call, "input",
                                  &call->context.model->inputs[number], input);
  if (bytes < 0)
    return false;
  OcArgument *argument = &call->arguments[number];
  argument->data = input->data;
  argument->bytes = (size_t)bytes;
  argument->shape = input->shape;
  if (bytes == 0 || (oc_is_contiguous(input) && !is_in_a_buffer(call, number)))
    return true;
  if (!reserve_copy(call, argument))
    return false;
  oc_copy_tensor(input, argument->copy.data);
  argument->data = argument->copy.data;
  return true;
}

bool oc_accept_inputs(OcCall *call, const OcTensor *inputs) {
  for (size_t i = 0; i < call->context.model->input_count; ++i)
    if (!accept_input(call, i, &inputs[i]))
      return false;
  set_aside_fed_outputs(call);
  return true;
}
