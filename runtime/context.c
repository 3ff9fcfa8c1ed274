// The functions of the C interface.

#include "runtime/context.h"

#include "runtime/cpus.h"
#include "runtime/float_mode.h"
#include "runtime/inputs.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 1024 };

static void destroy(OcContext *context) {
  OcCall *call = (OcCall *)context;
  const OcModel *model = context->model;
  const OcProgram *program = model->program;
  oc_threads_destroy(call->threads);
  oc_block_free(&call->arena);
  oc_block_free(&call->scratch);
  for (size_t i = 0; i < program->pool_size; ++i)
    oc_block_free(&call->pool[i]);
  for (size_t i = 0; i < model->input_count; ++i)
    oc_block_free(&call->input_states[i].copy);
  for (size_t i = 0; i < model->output_count; ++i)
    oc_block_free(&call->output_states[i].elements);
  free(call);
}

/// A context and its arrays are one allocation.
static OcCall *allocate_call(const OcModel *model) {
  const OcProgram *program = model->program;
  size_t axes = 0;
  for (size_t i = 0; i < model->output_count; ++i)
    axes += model->outputs[i].rank;
  OcCall *call =
      calloc(1, sizeof(OcCall) + program->pool_size * sizeof(OcBlock) +
                    model->input_count * sizeof(OcInputState) +
                    model->output_count * sizeof(OcOutputState) +
                    axes * sizeof(int64_t));
  if (!call)
    return NULL;
  call->context.model = model;
  call->pool = (OcBlock *)(call + 1);
  call->input_states = (OcInputState *)(call->pool + program->pool_size);
  call->output_states =
      (OcOutputState *)(call->input_states + model->input_count);
  int64_t *shape = (int64_t *)(call->output_states + model->output_count);
  for (size_t i = 0; i < model->output_count; ++i) {
    call->output_states[i].shape = shape;
    shape += model->outputs[i].rank;
  }
  return call;
}

static OcStatus create(const OcModel *model, const OcOptions *options,
                       size_t options_size, OcContext **context) {
  if (!context)
    return OC_INVALID_ARGUMENT;
  *context = NULL;
  OcCall *call = allocate_call(model);
  if (!call)
    return OC_OUT_OF_MEMORY;
  const OcProgram *program = model->program;
  oc_prefer_huge_pages(program->weights, program->weight_bytes);

  // The caller's header may be older or newer than this library.
  if (options)
    memcpy(&call->options, options,
           options_size < sizeof *options ? options_size : sizeof *options);
  uint32_t threads =
      call->options.threads ? call->options.threads : oc_available_cpus();
  call->options.threads = threads < MAX_THREADS ? threads : MAX_THREADS;
  call->threads = oc_threads_create(call->options.threads);
  if (!call->threads) {
    destroy(&call->context);
    return OC_OUT_OF_MEMORY;
  }
  *context = &call->context;
  return OC_OK;
}

static OcStatus run(OcContext *context, const OcTensor *inputs,
                    size_t input_count, OcOutput *outputs,
                    size_t output_count) {
  OcCall *call = (OcCall *)context;
  const OcModel *model = context->model;
  oc_message_clear(&call->message);
  if ((input_count > 0 && !inputs) || (output_count > 0 && !outputs)) {
    oc_message_add(&call->message, "the array of inputs or of outputs is null");
    return OC_INVALID_ARGUMENT;
  }
  if (input_count != model->input_count ||
      output_count != model->output_count) {
    oc_message_add(&call->message,
                   "the model has %zu inputs and %zu outputs, but the call has "
                   "%zu and %zu",
                   model->input_count, model->output_count, input_count,
                   output_count);
    return OC_INVALID_ARGUMENT;
  }
  call->inputs = inputs;
  call->outputs = outputs;
  call->status = OC_OK;
  call->has_checked_fork = false;
  for (size_t i = 0; i < input_count && call->status == OC_OK; ++i)
    oc_accept_input(call, i);
  if (call->status != OC_OK)
    return call->status;
  uint64_t callers_mode = oc_float_mode_enter();
  ((const OcProgram *)model->program)->entry(call);
  oc_float_mode_leave(callers_mode);
  return call->status;
}

static const char *message(const OcContext *context) {
  return ((const OcCall *)context)->message.text;
}

void *oc_out_of_memory(OcCall *call, size_t bytes) {
  call->status = OC_OUT_OF_MEMORY;
  oc_message_add(&call->message, "cannot allocate %zu bytes", bytes);
  return NULL;
}

const OcFunctions oc_rt_functions = {create, destroy, run, message};
