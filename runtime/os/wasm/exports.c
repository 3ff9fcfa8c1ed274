// What a module exports: the C interface for one context, in plain numbers, so
// that a host needs to know no structure. `docs/webassembly.md` describes it.

#include "runtime/call.h"
#include "runtime/os/wasm/heap.h"

#include <stdlib.h>

#define OC_EXPORT(name) __attribute__((export_name(#name)))

const OcModel *oc_model(void);

static OcCall *call;
static OcBlock *blocks;
static OcTensor *inputs;
static OcOutput *outputs;

/// Comes first. Returns where the host must put the weights, or null if there
/// is no memory.
OC_EXPORT(open) const void *oc_wasm_open(void) {
  const OcModel *model = oc_model();
  const OcProgram *program = model->program;
  if (!oc_open_heap(program->weights, program->weight_bytes))
    return NULL;
  blocks = calloc(model->input_count, sizeof *blocks);
  inputs = calloc(model->input_count, sizeof *inputs);
  outputs = calloc(model->output_count, sizeof *outputs);
  OcContext *context = NULL;
  if (!blocks || !inputs || !outputs ||
      oc_create(model, NULL, &context) != OC_OK)
    return NULL;
  call = (OcCall *)context;
  return program->weights;
}

/// Returns where the host must put an input's elements, with its sizes directly
/// before them, or null after a failure.
OC_EXPORT(input)
void *oc_wasm_input(size_t number, uint32_t rank, uint64_t bytes) {
  uint64_t start = oc_align(rank * (uint64_t)sizeof(int64_t), OC_CACHE_LINE);
  oc_clear_status(call);
  if (!oc_block_reserve(&blocks[number], start + bytes))
    return oc_out_of_memory(call, bytes);
  void *elements = (char *)blocks[number].data + start;
  inputs[number] = (OcTensor){oc_model()->inputs[number].type, rank,
                              (int64_t *)elements - rank, NULL, elements};
  return elements;
}

OC_EXPORT(run) OcStatus oc_wasm_run(void) {
  return oc_run(&call->context, inputs, oc_model()->input_count, outputs,
                oc_model()->output_count);
}

OC_EXPORT(message) const char *oc_wasm_message(void) {
  return oc_message(&call->context);
}

OC_EXPORT(output_rank) uint32_t oc_wasm_output_rank(size_t number) {
  return outputs[number].tensor.rank;
}

OC_EXPORT(output_shape) const int64_t *oc_wasm_output_shape(size_t number) {
  return outputs[number].tensor.shape;
}

OC_EXPORT(output) const void *oc_wasm_output(size_t number) {
  return outputs[number].tensor.data;
}

OC_EXPORT(state_length) int64_t oc_wasm_state_length(void) {
  return oc_state_length(&call->context);
}

OC_EXPORT(reset_state) void oc_wasm_reset_state(void) {
  oc_reset_state(&call->context);
}

OC_EXPORT(rewind_state) OcStatus oc_wasm_rewind_state(int64_t length) {
  return oc_rewind_state(&call->context, length);
}
