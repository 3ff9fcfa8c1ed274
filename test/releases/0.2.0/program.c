// Uses each function and field of the C interface on net.onnx, whose output is
// one column of x * w, with w[i][j] = 300 * i + j.

#include "onnx_compile/model.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const OcModel *net_model(void);

// Programs that are already built rely on these.
_Static_assert(sizeof(OcDim) == 16 && sizeof(OcValueInfo) == 32 &&
                   sizeof(OcTensor) == 32 && sizeof(OcOutput) == 56 &&
                   sizeof(OcMetadata) == 16 && sizeof(OcPool) == 32 &&
                   sizeof(OcString) == 16 && sizeof(OcRandom) == 16 &&
                   sizeof(OcCancellation) == 4 && sizeof(OcAttribute) == 56 &&
                   sizeof(OcNode) == 72 && sizeof(OcOperator) == 24,
               "these types cannot grow");
_Static_assert(offsetof(OcModel, states) == 112 &&
                   offsetof(OcFunctions, set_state) == 88 &&
                   offsetof(OcOptions, last_poll) == 96 &&
                   offsetof(OcNodeCall, fail) == 40 &&
                   offsetof(OcContext, cpu) == 8 &&
                   offsetof(OcKernelRun, threads) == 64,
               "these types grow only at their ends");
_Static_assert(OC_STATE_FULL == 10 && OC_MAP_KEYS == 7 &&
                   OC_FLOAT6_E3M2FN == 28 && OC_ATTRIBUTE_STRINGS == 8,
               "values keep their numbers");

static void expect(int holds, const char *condition) {
  if (holds)
    return;
  fprintf(stderr, "expected %s\n", condition);
  exit(1);
}
#define EXPECT(condition) expect((condition), #condition)

static void check_signature(const OcModel *model) {
  const OcValueInfo *x = model->inputs;
  EXPECT(model->abi_version >= 2);
  EXPECT(model->state_count == 0 && model->supplied_node_count == 0);
  EXPECT(model->input_count == 2 && model->output_count == 1);
  EXPECT(!strcmp(x->name, "x") && !strcmp(model->outputs->name, "y"));
  EXPECT(x->type == OC_FLOAT32 && x->rank == 2 && x->form == OC_TENSOR);
  EXPECT(x->dims[0].size == -1 && !strcmp(x->dims[0].symbol, "batch"));
  EXPECT(x->dims[1].size == 4 && !x->dims[1].symbol);
  EXPECT(oc_type_info(x->type).size == 4);
  EXPECT(!strcmp(oc_type_info(x->type).name, "float32"));
  EXPECT(model->cpu_count == 1 && !strcmp(model->cpus[0], "x86-64"));
  int found = 0;
  for (size_t i = 0; i < model->metadata_count; ++i)
    found += !strcmp(model->metadata[i].key, "custom:author") &&
             !strcmp(model->metadata[i].value, "onnx-compile");
  EXPECT(found == 1);
}

typedef struct User {
  float memory[2];
  int64_t operations;
} User;

static void *allocate(void *user, size_t output, size_t bytes) {
  return output == 0 && bytes == 8 ? ((User *)user)->memory : NULL;
}

static void observe(void *user, const OcKernelRun *run) {
  EXPECT(run->kernel && run->nodes && run->threads >= 1);
  EXPECT(run->start_ns <= run->end_ns && run->byte_operations == 0);
  EXPECT(run->data_bytes > 0 && run->weight_bytes >= 0);
  ((User *)user)->operations += run->operations;
}

static OcCancellation cancellation;

static OcStatus call(OcContext *context, int64_t column, OcOutput *y) {
  static const float transposed[] = {1, 0, 0, 0, 0, 1, 0, 1};
  static const int64_t shape[] = {2, 4}, strides[] = {1, 2};
  OcTensor inputs[] = {{OC_FLOAT32, 2, shape, strides, transposed},
                       {OC_INT64, 0, NULL, NULL, &column}};
  return oc_run_cancellable(context, inputs, 2, y, 1, &cancellation);
}

/// The model has no state, and these say so.
static void check_state(OcContext *context) {
  OcTensor view = {0};
  oc_reset_state(context);
  EXPECT(oc_can_keep_state(context) && oc_state_length(context) == -1);
  EXPECT(oc_rewind_state(context, 5) != OC_OK);
  EXPECT(oc_reorder_state(context, NULL, 1) != OC_OK);
  EXPECT(oc_get_state(context, 0, &view) == OC_INVALID_ARGUMENT);
  EXPECT(oc_set_state(context, 0, &view) == OC_INVALID_ARGUMENT);
}

static int go_on(void *user) { return 0; }

static void refuse(void *user, OcNodeCall *call) {
  if (!oc_attribute(call->node, "size") ||
      !oc_allocate_result(call, 0, 0, NULL))
    oc_fail(call, "no");
}

int main(void) {
  const OcModel *model = net_model();
  check_signature(model);

  User user = {0};
  OcPool *pool = oc_create_pool(model, 2);
  OcRandom random = {7, 0};
  OcOperator unused = {"com.example.Unused", refuse, NULL};
  OcOptions options = {2,     allocate, &user, observe, pool, "x86-64", &random,
                       go_on, &unused,  1,     100,     0,    go_on};
  EXPECT(oc_find_operator(&options, unused.name) == &unused);
  EXPECT(!oc_missing_operator(model, &options));
  OcContext *context = NULL;
  EXPECT(pool->threads == 2 && oc_create(model, &options, &context) == OC_OK);
  EXPECT(context->model == model && !strcmp(context->cpu, "x86-64"));

  OcOutput y = {0};
  EXPECT(call(context, 300, &y) == OC_MODEL_ERROR);
  EXPECT(strstr(oc_message(context), "'pick'") != NULL);
  EXPECT(oc_run(context, NULL, 0, &y, 1) == OC_INVALID_ARGUMENT);
  EXPECT(call(context, 7, &y) == OC_OK && user.operations > 0);
  EXPECT(y.tensor.data == user.memory && y.tensor.shape[0] == 2);
  EXPECT(user.memory[0] == 7 && user.memory[1] == 607 + 907);

  float buffer[2];
  y = (OcOutput){buffer, 4};
  EXPECT(call(context, -1, &y) == OC_BUFFER_TOO_SMALL && y.size == 8);
  y.capacity = y.size;
  EXPECT(call(context, -1, &y) == OC_OK && buffer[0] == 299);

  oc_cancel(&cancellation);
  EXPECT(oc_is_cancelled(&cancellation) &&
         call(context, 1, &y) == OC_CANCELLED);
  oc_reset_cancellation(&cancellation);
  EXPECT(call(context, 1, &y) == OC_OK && buffer[0] == 1);
  check_state(context);

  oc_destroy(context);
  oc_destroy_pool(pool);
  puts(oc_status_text(OC_OK));
  return 0;
}
