// usage: pipe LIBRARY SIZE... < input > outputs
//
// Runs a model on one input of that shape. All elements are raw bytes.

#include "onnx_compile/model.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static char elements[1 << 24];

int main(int argc, char **argv) {
  void *library = dlopen(argv[1], RTLD_NOW);
  if (!library)
    return fputs(dlerror(), stderr), 1;
  const OcModel *model =
      ((const OcModel *(*)(void))dlsym(library, OC_MODEL_SYMBOL))();
  OcContext *context = NULL;
  OcStatus status = oc_create(model, &(OcOptions){.threads = 3}, &context);
  if (status != OC_OK)
    return fputs(oc_status_text(status), stderr), 1;

  int64_t shape[8] = {0};
  for (int i = 2; i < argc; ++i)
    shape[i - 2] = atoi(argv[i]);
  fread(elements, 1, sizeof elements, stdin);
  OcTensor input = {model->inputs[0].type, (uint32_t)argc - 2, shape, NULL,
                    elements};
  OcOutput outputs[8] = {0};
  if (oc_run(context, &input, 1, outputs, model->output_count) != OC_OK)
    return fputs(oc_message(context), stderr), 1;
  for (size_t i = 0; i < model->output_count; ++i)
    fwrite(outputs[i].tensor.data, 1, outputs[i].size, stdout);
  fputs(context->cpu, stderr);
  oc_destroy(context);
  return 0;
}
