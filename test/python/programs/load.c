// usage: load calls SECONDS | reload ROUNDS | idle SECONDS, and then a library
//
// Without a library, the model is linked in. It takes `float[n,64]` and one
// index of a row. Figures are printed at the start of the steady state and at
// the end.

#define _GNU_SOURCE
#include "onnx_compile/model.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

__attribute__((weak)) const OcModel *oc_model(void);

enum { CALLERS = 8, WIDTH = 64, MOST_ROWS = 300, KINDS = 7 };
static const int64_t ROWS[KINDS] = {MOST_ROWS, 1, 37, 128, 5, 0, 200};
static float elements[MOST_ROWS * WIDTH];
static uint64_t expected[KINDS];
static const OcModel *model;
static atomic_int stopping, warm;
static atomic_long calls;

static void require(int holds, const char *what) {
  if (!holds) {
    fprintf(stderr, "%s\n", what);
    abort();
  }
}

static void *open_model(const char *path) {
  void *library = path ? dlopen(path, RTLD_NOW) : NULL;
  model = (library ? (const OcModel *(*)(void))dlsym(library, OC_MODEL_SYMBOL)
                   : oc_model)();
  return library;
}

static OcContext *new_context(void) {
  OcContext *context = NULL;
  require(oc_create(model, &(OcOptions){.threads = 3}, &context) == OC_OK,
          "no context");
  return context;
}

/// A hash of the output, or 0 if the call fails as an index is out of range.
static uint64_t call(OcContext *context, int kind, int64_t index) {
  const int64_t shape[] = {ROWS[kind], WIDTH};
  OcTensor inputs[] = {{OC_FLOAT32, 2, shape, NULL, elements},
                       {OC_INT64, 0, NULL, NULL, &index}};
  OcOutput output = {0};
  if (oc_run(context, inputs, 2, &output, 1) != OC_OK) {
    require(strstr(oc_message(context), "out of range") != NULL,
            oc_message(context));
    return 0;
  }
  uint64_t hash = 1;
  for (size_t i = 0; i < output.size; ++i)
    hash =
        hash * 1099511628211 + ((const unsigned char *)output.tensor.data)[i];
  return hash;
}

/// It allocates nothing, which could move the heap that it measures.
static void print_figures(void) {
  char status[4096] = "";
  int file = open("/proc/self/status", O_RDONLY);
  require(read(file, status, sizeof status - 1) > 0, "there is no status");
  close(file);
  long kib = atol(strstr(status, "VmData:") + strlen("VmData:")),
       threads = atol(strstr(status, "Threads:") + strlen("Threads:"));
  printf(
      "{\"kib\": %ld, \"threads\": %ld, \"cpu_seconds\": %f, \"calls\": %ld}\n",
      kib, threads, (double)clock() / CLOCKS_PER_SEC, atomic_load(&calls));
}

static void *keep_calling(void *start) {
  OcContext *context = new_context();
  unsigned seed = (unsigned)(uintptr_t)start;
  for (int round = 0; !stopping; ++round, ++calls) {
    int kind = round < KINDS ? round : rand_r(&seed) % KINDS,
        fails = round >= KINDS && rand_r(&seed) % 4 == 0;
    require(call(context, kind, fails ? ROWS[kind] : 0) ==
                (fails ? 0 : expected[kind]),
            "a result differs");
    warm += round == KINDS;
  }
  oc_destroy(context);
  return NULL;
}

static void call_from_threads(unsigned seconds) {
  pthread_t threads[CALLERS];
  for (uintptr_t i = 0; i < CALLERS; ++i)
    pthread_create(&threads[i], NULL, keep_calling, (void *)i);
  while (warm < CALLERS)
    usleep(10000);
  print_figures();
  sleep(seconds);
  print_figures();
  stopping = 1;
  for (int i = 0; i < CALLERS; ++i)
    pthread_join(threads[i], NULL);
}

static void reload(const char *path, unsigned rounds) {
  enum { WARM_UP = 20 };
  for (unsigned round = 0; round < WARM_UP + rounds; ++round, ++calls) {
    if (round == WARM_UP)
      print_figures();
    void *library = open_model(path);
    OcContext *context = new_context();
    require(call(context, 0, 0) == expected[0], "a result differs");
    oc_destroy(context);
    dlclose(library);
    require(!dlopen(path, RTLD_NOW | RTLD_NOLOAD), "the library stays loaded");
  }
  print_figures();
}

int main(int argc, char **argv) {
  setvbuf(stdout, NULL, _IONBF, 0);
  for (int i = 0; i < MOST_ROWS * WIDTH; ++i)
    elements[i] = (float)(i * 7919 % 101 - 50) / 100;
  unsigned amount = (unsigned)atoi(argv[2]);
  void *library = open_model(argv[3]);
  OcContext *context = new_context();
  for (int kind = 0; kind < KINDS; ++kind)
    expected[kind] = call(context, kind, 0);
  require(expected[0] != 0, "a valid call fails");
  if (strcmp(argv[1], "idle") == 0) {
    usleep(200000);
    print_figures();
    sleep(amount);
    print_figures();
  }
  oc_destroy(context);
  if (strcmp(argv[1], "calls") == 0)
    call_from_threads(amount);
  if (strcmp(argv[1], "reload") == 0 && dlclose(library) == 0)
    reload(argv[3], amount);
  return 0;
}
