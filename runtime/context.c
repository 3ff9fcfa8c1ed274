// The functions of the C interface.

#include "runtime/call.h"

#include "runtime/arch/cpu_features.h"
#include "runtime/arch/float_mode.h"
#include "runtime/checking.h"
#include "runtime/inputs.h"
#include "runtime/os/thread_pool.h"
#include "runtime/supplied.h"

#include <stdlib.h>
#include <string.h>

static void destroy(OcContext *context) {
  OcCall *call = (OcCall *)context;
  const OcModel *model = context->model;
  const OcProgram *program = model->program;
  if (!call->options.pool)
    oc_destroy_pool(call->threads);
  oc_block_free(&call->shares);
  oc_block_free(&call->arena);
  oc_block_free(&call->scratch);
  oc_block_free(&call->trial);
  oc_block_free(&call->operands);
  for (size_t i = 0; i < program->block_count; ++i)
    oc_block_free(&call->blocks[i]);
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
      calloc(1, sizeof(OcCall) + program->block_count * sizeof(OcBlock) +
                    model->supplied_node_count * sizeof(OcOperator) +
                    model->input_count * sizeof(OcInputState) +
                    model->output_count * sizeof(OcOutputState) +
                    axes * sizeof(int64_t));
  if (!call)
    return NULL;
  call->context.model = model;
  call->blocks = (OcBlock *)(call + 1);
  call->operators = (OcOperator *)(call->blocks + program->block_count);
  call->input_states =
      (OcInputState *)(call->operators + model->supplied_node_count);
  call->output_states =
      (OcOutputState *)(call->input_states + model->input_count);
  int64_t *shape = (int64_t *)(call->output_states + model->output_count);
  for (size_t i = 0; i < model->output_count; ++i) {
    call->output_states[i].shape = shape;
    shape += model->outputs[i].rank;
  }
  return call;
}

static OcStatus choose_code(OcCall *call) {
  const OcModel *model = call->context.model;
  OcStatus status = OC_INVALID_ARGUMENT;
  for (size_t i = model->cpu_count; i-- > 0;) {
    if (call->options.cpu && strcmp(call->options.cpu, model->cpus[i]) != 0)
      continue;
    status = OC_UNSUPPORTED_CPU;
    if (oc_can_run(model->cpus[i])) {
      call->context.cpu = model->cpus[i];
      call->entry = ((const OcProgram *)model->program)->entries[i];
      return OC_OK;
    }
  }
  return status;
}

static OcStatus choose_threads(OcCall *call) {
  OcOptions *options = &call->options;
  call->threads =
      options->pool ? options->pool : oc_threads_create(options->threads);
  if (!call->threads)
    return OC_OUT_OF_MEMORY;
  if (call->threads->threads == 0 || !call->threads->run)
    return OC_INVALID_ARGUMENT;
  if (options->threads == 0 || options->threads > call->threads->threads)
    options->threads = call->threads->threads;
  return oc_block_reserve(&call->shares,
                          (size_t)options->threads * OC_CACHE_LINE)
             ? OC_OK
             : OC_OUT_OF_MEMORY;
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
  call->is_checking = oc_wants_checking();
  OcStatus status = choose_code(call);
  if (status == OC_OK)
    status = oc_bind_operators(call);
  if (status == OC_OK)
    status = choose_threads(call);
  if (status == OC_OK)
    *context = &call->context;
  else
    destroy(&call->context);
  return status;
}

static OcStatus run_cancellable(OcContext *context, const OcTensor *inputs,
                                size_t input_count, OcOutput *outputs,
                                size_t output_count,
                                const OcCancellation *cancellation) {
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
  call->has_prepared_threads = false;
  call->draws.has_begun = false;
  call->watch = oc_watch(&call->options, cancellation);
  for (size_t i = 0; i < input_count && call->status == OC_OK; ++i)
    oc_accept_input(call, i);
  if (call->status != OC_OK || !oc_goes_on(call, 0))
    return call->status;
  uint64_t callers_mode = oc_float_mode_enter();
  call->entry(call);
  oc_float_mode_leave(callers_mode);
  return call->status;
}

static OcStatus run(OcContext *context, const OcTensor *inputs,
                    size_t input_count, OcOutput *outputs,
                    size_t output_count) {
  return run_cancellable(context, inputs, input_count, outputs, output_count,
                         NULL);
}

static const char *message(const OcContext *context) {
  return ((const OcCall *)context)->message.text;
}

/// The table that every `OcModel` points to.
const OcFunctions oc_rt_functions = {
    create, destroy, run, message, oc_threads_create, run_cancellable};
