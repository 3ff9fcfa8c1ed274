// Calls the linked model `net`, which takes and gives `float[n,16]`, from a
// thread with a small stack. It prints the CPU, the most threads that a kernel
// took, and the last element.

#include "onnx_compile/model.h"

#include <pthread.h>
#include <stdio.h>

const OcModel *net_model(void);

enum { ROWS = 4096, COLUMNS = 16, STACK_BYTES = 64 << 10 };
static uint32_t most_threads;

static void observe(void *user, const OcKernelRun *run) {
  most_threads = run->threads > most_threads ? run->threads : most_threads;
}

static void *call(void *argument) {
  static float x[ROWS * COLUMNS];
  OcContext *context = NULL;
  OcTensor input = {OC_FLOAT32, 2, (int64_t[]){ROWS, COLUMNS}, NULL, x};
  OcOutput output = {0};
  if (oc_create(net_model(), &(OcOptions){.threads = 3, .observe = observe},
                &context) == OC_OK &&
      oc_run(context, &input, 1, &output, 1) == OC_OK)
    printf("%s %u %.9g\n", context->cpu, most_threads,
           ((const float *)output.tensor.data)[ROWS * COLUMNS - 1]);
  oc_destroy(context);
  return NULL;
}

int main(void) {
  pthread_attr_t small;
  pthread_t thread;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, STACK_BYTES);
  return pthread_create(&thread, &small, call, NULL) ||
         pthread_join(thread, NULL);
}
