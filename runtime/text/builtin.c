#include "runtime/text/builtin.h"

#include "runtime/os/os.h"

/// The number of elements, or -1 if the shape is beyond the limit.
static int64_t count_operand(const OcOperand *operand) {
  int64_t count = 1;
  for (uint32_t axis = 0; axis < operand->rank; ++axis)
    if (operand->shape[axis] < 0 || operand->shape[axis] > OC_MAX_SIZE ||
        __builtin_mul_overflow(count, operand->shape[axis], &count) ||
        count > OC_MAX_SIZE)
      return -1;
  return count;
}

void *oc_builtin_result(OcBuiltinCall *op, size_t number) {
  OcOperand *result = &op->results[number];
  result->count = count_operand(result);
  if (result->count < 0) {
    OcMessage *message = oc_builtin_fail(op);
    oc_message_add(message, "shape ");
    oc_message_add_shape(message, result->shape, result->rank);
    oc_message_add(message, " is too large");
    return NULL;
  }
  uint64_t bytes = (uint64_t)result->count * result->width;
  OcBlock *block = &op->blocks[number];
  if (!oc_block_reserve(block, bytes))
    return oc_out_of_memory(op->pool->call, bytes);
  result->data = block->data;
  return block->data;
}

void *oc_builtin_scratch(OcBuiltinCall *op, size_t area, size_t kept,
                         uint64_t bytes) {
  OcBlock *block = &op->pool->memory->scratch[area];
  return oc_block_extend(block, kept, bytes)
             ? block->data
             : oc_out_of_memory(op->pool->call, bytes);
}

OcMessage *oc_builtin_fail(OcBuiltinCall *op) {
  OcMessage *message = oc_fail_call(op->pool->call, OC_MODEL_ERROR);
  if (*op->description)
    oc_message_add(message, "%s: ", op->description);
  return message;
}

void oc_message_add_string(OcMessage *message, OcString text) {
  enum { MOST_BYTES = 60 };
  size_t size = text.size < MOST_BYTES ? text.size : MOST_BYTES;
  while (size < text.size && (text.data[size] & 0xC0) == 0x80)
    --size;
  oc_message_add(message, "'");
  for (size_t i = 0; i < size; ++i)
    oc_message_add(message, "%c", text.data[i] ? text.data[i] : '?');
  oc_message_add(message, size < text.size ? "...'" : "'");
}

void *oc_rt_builtin(OcCall *call, const OcBuiltinNode *node, uint64_t block,
                    int64_t *words) {
  OcStringPool *pool = oc_string_pool(call);
  size_t count = node->input_count + node->result_count;
  if (!oc_block_reserve(&pool->memory->operands, count * sizeof(OcOperand)))
    return oc_out_of_memory(call, count * sizeof(OcOperand));
  OcOperand *operands = pool->memory->operands.data;
  const OcWord *buffers = (const OcWord *)words;
  const int64_t *forms = node->words + node->parameter_count;
  int64_t *shape = words + node->input_count;
  for (size_t i = 0; i < count; shape += operands[i++].rank) {
    operands[i] =
        (OcOperand){i < node->input_count ? buffers[i].pointer : NULL, shape,
                    (uint32_t)forms[2 * i], (uint32_t)forms[2 * i + 1]};
    operands[i].count = count_operand(&operands[i]);
  }
  OcBuiltinCall op = {pool,
                      operands,
                      operands + node->input_count,
                      node->words,
                      node->input_count,
                      node->result_count,
                      node->parameter_count,
                      &call->blocks[block],
                      node->description};
  if (!call->options.observe)
    return node->function(&op) ? call : NULL;
  OcKernelRun run = {.kernel = node->kernel,
                     .nodes = node->name,
                     .start_ns = oc_nanoseconds(),
                     .threads = 1};
  if (!node->function(&op))
    return NULL;
  run.end_ns = oc_nanoseconds();
  call->options.observe(call->options.user, &run);
  return call;
}
