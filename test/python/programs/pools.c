// Runs two models that are linked into it: on one pool of the runtime's, and
// then on threads of its own. Each maps a float vector to another.

#include "onnx_compile/model.h"

#include <dirent.h>
#include <pthread.h>
#include <stdio.h>

const OcModel *first_model(void), *second_model(void);

enum { LENGTH = 1 << 20, THREADS = 3 };
static float elements[LENGTH];

static int count_threads(void) {
  DIR *tasks = opendir("/proc/self/task");
  int count = -2;
  while (readdir(tasks))
    ++count;
  closedir(tasks);
  return count;
}

typedef struct Call {
  OcWork *work;
  void *argument;
  uint32_t number;
  pthread_t thread;
} Call;

static void *make_call(void *given) {
  Call *call = given;
  call->work(call->argument, call->number);
  return NULL;
}

static int own_jobs;

static void run_on_new_threads(OcPool *pool, OcWork *work, void *argument,
                               uint32_t count) {
  Call calls[THREADS];
  for (uint32_t i = 0; i < count; ++i) {
    calls[i] = (Call){work, argument, i};
    pthread_create(&calls[i].thread, NULL, make_call, &calls[i]);
  }
  for (uint32_t i = 0; i < count; ++i)
    pthread_join(calls[i].thread, NULL);
  ++own_jobs;
}

/// Prints the mean of each model's results.
static void run_both(OcPool *pool) {
  const OcModel *models[] = {first_model(), second_model()};
  OcContext *contexts[2];
  for (int i = 0; i < 2; ++i) {
    const int64_t length = LENGTH;
    OcOutput output = {0};
    oc_create(models[i], &(OcOptions){.pool = pool}, &contexts[i]);
    oc_run(contexts[i], &(OcTensor){OC_FLOAT32, 1, &length, NULL, elements}, 1,
           &output, 1);
    double sum = 0;
    for (int k = 0; k < LENGTH; ++k)
      sum += ((const float *)output.tensor.data)[k];
    printf("%g ", sum / LENGTH);
  }
  printf("own_jobs=%d threads=%d\n", own_jobs, count_threads());
  oc_destroy(contexts[0]);
  oc_destroy(contexts[1]);
}

int main(void) {
  for (int k = 0; k < LENGTH; ++k)
    elements[k] = 3;
  OcPool *shared = oc_create_pool(first_model(), THREADS);
  run_both(shared);
  run_both(&(OcPool){THREADS, run_on_new_threads});
  oc_destroy_pool(shared);
  return 0;
}
