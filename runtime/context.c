// The functions of the C interface.

#include "runtime/call.h"

#include "runtime/arch/cpu_features.h"
#include "runtime/arch/float_mode.h"
#include "runtime/checking.h"
#include "runtime/inputs.h"
#include "runtime/os/os.h"
#include "runtime/os/thread_pool.h"
#include "runtime/outputs.h"
#include "runtime/state.h"
#include "runtime/state_edits.h"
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
    oc_block_free(&call->arguments[i].copy);
  for (size_t i = 0; i < model->output_count; ++i) {
    oc_block_free(&call->results[i].elements);
    oc_block_free(&call->results[i].earlier);
  }
  for (size_t i = 0; i < model->state_count; ++i) {
    oc_block_free(&call->states[i].elements);
    oc_block_free(&call->states[i].spare);
  }
  free(call);
}

/// Of one of the entry function's outputs.
static const OcValueInfo *result_info(const OcModel *model, size_t number) {
  const OcProgram *program = model->program;
  return number < model->output_count
             ? &model->outputs[number]
             : program->states[number - model->output_count].next;
}

/// A context and its arrays are one allocation.
static OcCall *allocate_call(const OcModel *model) {
  const OcProgram *program = model->program;
  size_t states = model->state_count, arguments = model->input_count + states,
         results = model->output_count + states, sizes = 0;
  for (size_t i = 0; i < results; ++i)
    sizes += result_info(model, i)->rank;
  for (size_t i = 0; i < states; ++i)
    sizes += 3 * (size_t)model->states[i].rank + 1;
  OcCall *call = calloc(
      1, sizeof(OcCall) + program->block_count * sizeof(OcBlock) +
             model->supplied_node_count * sizeof(OcOperator) +
             arguments * sizeof(OcArgument) + results * sizeof(OcResult) +
             states * sizeof(OcState) + sizes * sizeof(int64_t));
  if (!call)
    return NULL;
  call->context.model = model;
  // The sizes come first, since pointers may be less strictly aligned.
  int64_t *next = (int64_t *)(call + 1);
  call->blocks = (OcBlock *)(next + sizes);
  call->operators = (OcOperator *)(call->blocks + program->block_count);
  call->arguments =
      (OcArgument *)(call->operators + model->supplied_node_count);
  call->results = (OcResult *)(call->arguments + arguments);
  call->states = (OcState *)(call->results + results);
  for (size_t i = 0; i < results; ++i) {
    call->results[i] = (OcResult){.info = result_info(model, i), .shape = next};
    next += call->results[i].info->rank;
  }
  for (size_t i = 0; i < states; ++i) {
    size_t rank = model->states[i].rank;
    call->states[i] = (OcState){.shape = next, .view = next + rank + 1};
    call->results[model->output_count + i].output = &call->states[i].next;
    next += 3 * rank + 1;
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
  oc_clear_status(call);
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
  call->has_prepared_threads = false;
  call->draws.has_begun = false;
  call->watch = oc_watch(&call->options, cancellation);
  oc_accept_outputs(call, outputs);
  if (!oc_accept_inputs(call, inputs) || !oc_enter_states(call) ||
      !oc_goes_on(call, 0))
    return call->status;
  uint64_t callers_mode = oc_float_mode_enter();
  call->entry(call);
  oc_float_mode_leave(callers_mode);
  if (call->status == OC_OK)
    oc_commit_states(call);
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
const OcFunctions oc_rt_functions = {create,
                                     destroy,
                                     run,
                                     message,
                                     oc_threads_create,
                                     run_cancellable,
                                     oc_rt_state_length,
                                     oc_rt_reset_state,
                                     oc_rt_rewind_state,
                                     oc_rt_reorder_state,
                                     oc_rt_get_state,
                                     oc_rt_set_state};
