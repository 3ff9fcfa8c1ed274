#include "runtime/text/boundary.h"

#include "runtime/outputs.h"
#include "runtime/supplied.h"

/// For the watch: the cycles that interning takes, besides one for each byte.
enum { WORK_PER_STRING = 40 };
enum { NUMBERS_PER_STRING = sizeof(OcString) / sizeof(int32_t) };

/// The length of the character that `text` begins with, or 0 if that is not
/// well formed by table 3-7 of the Unicode Standard.
static size_t measure_character(const unsigned char *text, size_t size) {
  unsigned char lead = text[0];
  if (lead < 0x80)
    return 1;
  size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (lead < 0xC2 || lead > 0xF4 || size < length)
    return 0;
  // These bounds exclude long forms, surrogates and what is past U+10FFFF.
  int low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  int high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  for (size_t i = 1; i < length; ++i, low = 0x80, high = 0xBF)
    if (text[i] < low || text[i] > high)
      return 0;
  return length;
}

/// How many of the first bytes are valid UTF-8.
static size_t count_valid_bytes(OcString text) {
  size_t valid = 0;
  for (size_t step = 1; step > 0 && valid < text.size; valid += step) {
    const char *next = text.data + valid;
    size_t rest = text.size - valid;
    bool is_ascii = rest >= 8 && !(oc_load_bytes(next, 8) & 0x8080808080808080);
    step = is_ascii ? 8 : measure_character((const unsigned char *)next, rest);
  }
  return valid;
}

/// A contiguous tensor of strings that the program gives.
typedef struct Given {
  /// The supplied node whose output it is, or null for an input of the model.
  const OcNode *node;
  const OcValueInfo *info;
  const int64_t *shape;
  const char *strings;
} Given;

static size_t count_elements(uint32_t rank, const int64_t *shape) {
  size_t count = 1;
  for (uint32_t axis = 0; axis < rank; ++axis)
    count *= (size_t)shape[axis];
  return count;
}

/// Fails the call, and returns its message for the caller to finish.
static OcMessage *reject_element(OcCall *call, const Given *given,
                                 size_t element) {
  const OcNode *node = given->node;
  OcMessage *message =
      oc_fail_call(call, node ? OC_OPERATOR_FAILED : OC_INVALID_ARGUMENT);
  if (node)
    oc_message_add(message, "node '%s' (%s): ", node->name,
                   node->operator_name);
  uint32_t rank = given->info->rank;
  int64_t index[rank + 1];
  for (uint32_t axis = rank; axis-- > 0; element /= (size_t)given->shape[axis])
    index[axis] = (int64_t)(element % (size_t)given->shape[axis]);
  if (rank > 0) {
    oc_message_add(message, "element ");
    oc_message_add_shape(message, index, rank);
    oc_message_add(message, " of ");
  }
  oc_message_add(message, "%s '%s' ", node ? "output" : "input",
                 given->info->name);
  return message;
}

/// `numbers` may begin where the strings do.
static bool intern_given(OcStringPool *pool, const Given *given,
                         char *numbers) {
  OcCall *call = pool->call;
  size_t count = count_elements(given->info->rank, given->shape);
  for (size_t i = 0; i < count; ++i) {
    OcString text;
    memcpy(&text, given->strings + i * sizeof text, sizeof text);
    if (text.size > 0 && (!text.data || text.size > (uint64_t)OC_MAX_SIZE)) {
      oc_message_add(reject_element(call, given, i), "has the size %zu%s",
                     text.size, text.data ? "" : ", but no data");
      return false;
    }
    uint32_t first_new = pool->count;
    int32_t number = oc_intern(pool, text.data, text.size);
    if (number < 0 || !oc_goes_on(call, WORK_PER_STRING + (int64_t)text.size))
      return false;
    // A text that was known has been checked.
    size_t valid = (uint32_t)number == first_new
                       ? count_valid_bytes(oc_string_at(pool, number))
                       : text.size;
    if (valid < text.size) {
      oc_message_add(reject_element(call, given, i),
                     "is not valid UTF-8 at byte %zu", valid);
      return false;
    }
    memcpy(numbers + i * sizeof number, &number, sizeof number);
  }
  return true;
}

/// `strings` may begin where the numbers do, as it is written from its end.
static void spell_numbers(const OcStringPool *pool, const char *numbers,
                          size_t count, char *strings) {
  while (count-- > 0) {
    int32_t number = 0;
    memcpy(&number, numbers + count * sizeof number, sizeof number);
    OcString text = oc_string_at(pool, number);
    memcpy(strings + count * sizeof text, &text, sizeof text);
  }
}

static size_t bytes_of_numbers(const OcArgument *strings) {
  return oc_align(strings->bytes / NUMBERS_PER_STRING, OC_CACHE_LINE);
}

void *oc_rt_enter_text(OcCall *call, const OcConstantStrings *constants) {
  const OcModel *model = call->context.model;
  OcStringPool *pool = oc_open_pool(call, constants);
  if (!pool)
    return NULL;
  size_t bytes = 0;
  for (size_t i = 0; i < model->input_count; ++i)
    if (model->inputs[i].type == OC_STRING)
      bytes += bytes_of_numbers(&call->arguments[i]);
  if (!oc_block_reserve(&pool->memory->inputs, bytes))
    return oc_out_of_memory(call, bytes);
  char *numbers = pool->memory->inputs.data;
  for (size_t i = 0; i < model->input_count; ++i) {
    if (model->inputs[i].type != OC_STRING)
      continue;
    OcArgument *argument = &call->arguments[i];
    Given given = {NULL, &model->inputs[i], argument->shape, argument->data};
    if (!intern_given(pool, &given, numbers))
      return NULL;
    argument->data = numbers;
    numbers += bytes_of_numbers(argument);
    argument->bytes /= NUMBERS_PER_STRING;
  }
  return call;
}

void *oc_rt_text_output(OcCall *call, uint64_t number, uint64_t bytes) {
  if (bytes > SIZE_MAX / NUMBERS_PER_STRING)
    return oc_out_of_memory(call, bytes);
  return oc_place_output(call, number, bytes * NUMBERS_PER_STRING);
}

void oc_rt_leave_text(OcCall *call) {
  const OcModel *model = call->context.model;
  OcStringPool *pool = oc_string_pool(call);
  for (size_t i = 0; i < model->output_count; ++i) {
    const OcOutput *output = call->results[i].output;
    char *elements = (char *)output->tensor.data;
    if (model->outputs[i].type == OC_STRING)
      spell_numbers(pool, elements, output->size / sizeof(OcString), elements);
  }
  // After a failure the last outputs are still whole, and can be given again.
  pool->turn ^= 1;
}

/// Puts strings in place of the numbers among a node's inputs. `words` is as
/// for `oc_call_operator`. Returns where the outputs' sizes are in it, or null.
static const int64_t *spell_operands(OcStringPool *pool, const OcNode *node,
                                     int64_t *words) {
  OcWord *buffers = (OcWord *)words;
  for (size_t i = 0; i < node->input_count; ++i)
    words += node->inputs[i].type != 0;
  size_t bytes = 0;
  const int64_t *shape = words;
  for (size_t i = 0; i < node->input_count; shape += node->inputs[i++].rank)
    if (node->inputs[i].type == OC_STRING)
      bytes += count_elements(node->inputs[i].rank, shape) * sizeof(OcString);
  if (!oc_block_reserve(&pool->memory->operands, bytes))
    return oc_out_of_memory(pool->call, bytes);
  char *strings = pool->memory->operands.data;
  shape = words;
  for (size_t i = 0; i < node->input_count; shape += node->inputs[i++].rank) {
    if (node->inputs[i].type == OC_STRING) {
      size_t count = count_elements(node->inputs[i].rank, shape);
      spell_numbers(pool, buffers->pointer, count, strings);
      buffers->pointer = strings;
      strings += count * sizeof(OcString);
    }
    buffers += node->inputs[i].type != 0;
  }
  return shape;
}

void *oc_rt_text_call(OcCall *call, uint64_t number, uint64_t block,
                      int64_t *words) {
  const OcNode *node = &call->context.model->supplied_nodes[number];
  OcStringPool *pool = oc_string_pool(call);
  OcBlock *results = &call->blocks[block];
  const int64_t *shape = spell_operands(pool, node, words);
  if (!shape || !oc_call_operator(call, number, results, words))
    return NULL;
  for (size_t i = 0; i < node->output_count; shape += node->outputs[i++].rank) {
    Given given = {node, &node->outputs[i], shape, results[i].data};
    if (node->outputs[i].type == OC_STRING &&
        !intern_given(pool, &given, results[i].data))
      return NULL;
  }
  return call;
}
