// Prints six draws of a model that has no inputs and one double as its output:
// from two contexts that share a seed, from both again after going back to the
// first call, and twice from a context without a seed.

#include "onnx_compile/model.h"

#include <stdio.h>
#include <stdlib.h>

const OcModel *oc_model(void);

static OcContext *create(OcRandom *random) {
  OcContext *context = NULL;
  oc_create(oc_model(), &(OcOptions){.random = random}, &context);
  return context;
}

static void draw(OcContext *context) {
  OcOutput output = {0};
  if (oc_run(context, NULL, 0, &output, 1) != OC_OK)
    exit(1);
  printf("%a\n", *(const double *)output.tensor.data);
}

int main(void) {
  OcRandom random = {.seed = 5};
  OcContext *contexts[] = {create(&random), create(&random), create(NULL)};
  draw(contexts[0]);
  draw(contexts[1]);
  random.calls = 0;
  draw(contexts[1]);
  draw(contexts[0]);
  draw(contexts[2]);
  draw(contexts[2]);
  for (int i = 0; i < 3; ++i)
    oc_destroy(contexts[i]);
  return 0;
}
