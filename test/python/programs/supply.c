// Supplies "my.Above", which keeps the elements above an attribute's limit, and
// prints what a model makes of the numbers 0 to 5.

#include "onnx_compile/model.h"

#include <stdio.h>

const OcModel *net_model(void);

static void keep_above(void *user, OcNodeCall *call) {
  (void)user;
  const OcTensor *limits = oc_attribute(call->node, "limits")->tensor;
  float limit = ((const float *)limits->data)[limits->shape[0] - 1];
  const float *x = call->inputs[0].data;
  int64_t length = call->inputs[0].shape[0], kept = 0;
  for (int64_t i = 0; i < length; ++i)
    kept += x[i] > limit;
  float *y = oc_allocate_result(call, 0, 1, &kept);
  for (int64_t i = 0; y && i < length; ++i)
    if (x[i] > limit)
      *y++ = x[i];
}

int main(void) {
  OcOperator above = {"my.Above", keep_above, NULL};
  OcOptions options = {.operators = &above, .operator_count = 1};
  OcContext *context = NULL;
  float x[] = {0, 1, 2, 3, 4, 5};
  int64_t length = sizeof x / sizeof *x;
  OcTensor input = {OC_FLOAT32, 1, &length, NULL, x};
  OcOutput output = {0};
  if (oc_create(net_model(), &options, &context) != OC_OK ||
      oc_run(context, &input, 1, &output, 1) != OC_OK)
    return 1;
  for (int64_t i = 0; i < output.tensor.shape[0]; ++i)
    printf("%g ", ((const float *)output.tensor.data)[i]);
  oc_destroy(context);
  return 0;
}
