#include "runtime/supplied.h"

#include "runtime/arch/float_mode.h"
#include "runtime/os/os.h"

/// The private part of an `OcNodeCall`.
typedef struct Running {
  OcNodeCall interface;
  OcCall *call;
  /// An output has data once it is allocated, and then its final shape.
  OcTensor *outputs;
  OcBlock *results;
} Running;

OcStatus oc_bind_operators(OcCall *call) {
  const OcModel *model = call->context.model;
  for (size_t i = 0; i < model->supplied_node_count; ++i) {
    const OcOperator *given = oc_find_operator(
        &call->options, model->supplied_nodes[i].operator_name);
    if (!given)
      return OC_MISSING_OPERATOR;
    call->operators[i] = *given;
  }
  return OC_OK;
}

/// Fails the call, and returns its message for the caller to finish.
static OcMessage *blame_operator(Running *running) {
  const OcNode *node = running->interface.node;
  running->call->status = OC_OPERATOR_FAILED;
  oc_message_add(&running->call->message, "node '%s' (%s): ", node->name,
                 node->operator_name);
  return &running->call->message;
}

static void fail(OcNodeCall *interface, const char *message) {
  Running *running = (Running *)interface;
  if (running->call->status == OC_OK)
    oc_message_add(blame_operator(running), "%s",
                   message && *message ? message : "the operator has failed");
}

static bool has_declared_shape(const OcTensor *output, uint32_t rank,
                               const int64_t *shape) {
  if (rank != output->rank)
    return false;
  for (uint32_t axis = 0; axis < rank; ++axis)
    if (shape[axis] < 0 ||
        (output->shape[axis] >= 0 && shape[axis] != output->shape[axis]))
      return false;
  return true;
}

/// The number of elements, or -1 if the shape is beyond the limit.
static int64_t count_within_limit(uint32_t rank, const int64_t *shape) {
  int64_t count = 1;
  for (uint32_t axis = 0; axis < rank; ++axis)
    if (shape[axis] > OC_MAX_SIZE ||
        __builtin_mul_overflow(count, shape[axis], &count) ||
        count > OC_MAX_SIZE)
      return -1;
  return count;
}

/// The number of elements, or -1 after failing the call.
static int64_t accept_shape(Running *running, size_t number, uint32_t rank,
                            const int64_t *shape) {
  if (number >= running->interface.node->output_count || (rank > 0 && !shape)) {
    oc_message_add(
        blame_operator(running), "the operator gave output %zu%s", number,
        rank > 0 && !shape ? " no shape" : ", which is not declared");
    return -1;
  }
  const OcTensor *output = &running->outputs[number];
  bool is_declared = has_declared_shape(output, rank, shape);
  int64_t count = is_declared ? count_within_limit(rank, shape) : -1;
  if (count >= 0)
    return count;
  OcMessage *message = blame_operator(running);
  oc_message_add(message, "the operator gave output %zu the shape ", number);
  oc_message_add_shape(message, shape, rank);
  if (is_declared) {
    oc_message_add(message, ", which is too large");
    return -1;
  }
  oc_message_add(message, output->data ? ", but it already has "
                                       : ", but it is declared as ");
  oc_message_add_declared_shape(message, output->shape, output->rank);
  return -1;
}

static void *allocate_result(OcNodeCall *interface, size_t number,
                             uint32_t rank, const int64_t *shape) {
  Running *running = (Running *)interface;
  if (running->call->status != OC_OK)
    return NULL;
  int64_t count = accept_shape(running, number, rank, shape);
  if (count < 0)
    return NULL;
  OcTensor *output = &running->outputs[number];
  OcBlock *block = &running->results[number];
  uint64_t bytes = (uint64_t)count * oc_type_info(output->type).size;
  if (!oc_block_reserve(block, bytes))
    return oc_out_of_memory(running->call, bytes);
  for (uint32_t axis = 0; axis < rank; ++axis)
    ((int64_t *)output->shape)[axis] = shape[axis];
  output->data = block->data;
  return block->data;
}

/// Fills `tensors` with the node's inputs and then its outputs.
static void unpack(const OcNode *node, int64_t *words, OcTensor *tensors) {
  const OcWord *buffers = (const OcWord *)words;
  for (size_t i = 0; i < node->input_count; ++i)
    words += node->inputs[i].type != 0;
  for (size_t i = 0; i < node->input_count + node->output_count; ++i) {
    bool is_input = i < node->input_count;
    const OcValueInfo *info =
        is_input ? &node->inputs[i] : &node->outputs[i - node->input_count];
    tensors[i] =
        (OcTensor){info->type, info->rank, words, NULL,
                   is_input && info->type != 0 ? buffers++->pointer : NULL};
    words += info->rank;
  }
}

static bool has_all_results(Running *running) {
  for (size_t i = 0; i < running->interface.node->output_count; ++i)
    if (!running->outputs[i].data) {
      oc_message_add(blame_operator(running),
                     "the operator did not allocate output %zu", i);
      return false;
    }
  return true;
}

bool oc_call_operator(OcCall *call, size_t number, OcBlock *results,
                      int64_t *words) {
  const OcNode *node = &call->context.model->supplied_nodes[number];
  size_t bytes = (node->input_count + node->output_count) * sizeof(OcTensor);
  if (!oc_block_reserve(&call->operands, bytes))
    return oc_out_of_memory(call, bytes);
  OcTensor *inputs = call->operands.data, *outputs = inputs + node->input_count;
  unpack(node, words, inputs);
  Running running = {
      {node, inputs, outputs, call->watch.cancellation, allocate_result, fail},
      call,
      outputs,
      results};

  OcKernelRun run = {.kernel = node->operator_name,
                     .nodes = node->name,
                     .start_ns = oc_nanoseconds(),
                     .threads = 1};
  call->operators[number].run(call->operators[number].user, &running.interface);
  run.end_ns = oc_nanoseconds();
  // The kernels after it must not inherit a mode that it has left behind.
  oc_float_mode_enter();
  if (call->status != OC_OK ||
      !oc_goes_on(call,
                  (run.end_ns - run.start_ns) * OC_CYCLES_PER_NANOSECOND) ||
      !has_all_results(&running))
    return false;
  if (call->options.observe)
    call->options.observe(call->options.user, &run);
  return true;
}
