// Runs libraries for a test, on any system with a C library. Numbers have 64
// bits, and a text is its size and then its bytes. A request is a path and a
// number of inputs, or -1 to describe the model. A tensor is its rank, its
// sizes and its elements. An answer starts with a text, which is empty unless
// the request has failed. A library stays loaded until another is asked for.

#include "onnx_compile/model.h"

#include <stdio.h>
#include <stdlib.h>

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#include <windows.h>
#define dlopen(path, flags) LoadLibraryA(path)
#define dlsym GetProcAddress
#define dlclose FreeLibrary
#else
#include <dlfcn.h>
#endif

enum { MOST_PORTS = 256, MOST_AXES = 64 };

static void *take(void *data, size_t bytes) {
  if (fread(data, 1, bytes, stdin) != bytes)
    exit(0);
  return data;
}

static int64_t take_number(void) {
  int64_t number = 0;
  return *(int64_t *)take(&number, sizeof number);
}

static OcString take_text(void) {
  size_t size = (size_t)take_number();
  return (OcString){take(calloc(size + 1, 1), size), size};
}

static void give_number(int64_t number) {
  fwrite(&number, sizeof number, 1, stdout);
}

static void give_text(const char *data, size_t size) {
  give_number((int64_t)size);
  fwrite(data, 1, size, stdout);
}

static void give_name(const char *name) { give_text(name, strlen(name)); }

static void describe(const OcValueInfo *ports, size_t count) {
  give_number((int64_t)count);
  for (const OcValueInfo *port = ports; port < ports + count; ++port) {
    give_name(port->name);
    give_name(oc_type_info(port->type).name);
    give_number(port->rank);
    for (uint32_t axis = 0; axis < port->rank; ++axis)
      give_number(port->dims[axis].size);
    give_number(port->form);
  }
}

static OcTensor take_tensor(OcType type, int64_t *shape) {
  uint32_t rank = (uint32_t)take_number();
  size_t count = 1, width = oc_type_info(type).size;
  for (uint32_t axis = 0; axis < rank; ++axis)
    count *= (size_t)(shape[axis] = take_number());
  void *data = malloc(count * width + 1);
  if (type != OC_STRING)
    take(data, count * width);
  for (size_t i = 0; type == OC_STRING && i < count; ++i)
    ((OcString *)data)[i] = take_text();
  return (OcTensor){type, rank, shape, NULL, data};
}

static void give_tensor(const OcOutput *output) {
  const OcTensor *tensor = &output->tensor;
  give_number(tensor->rank);
  fwrite(tensor->shape, sizeof(int64_t), tensor->rank, stdout);
  const OcString *texts = tensor->data;
  if (tensor->type != OC_STRING)
    fwrite(tensor->data, 1, output->size, stdout);
  else
    for (size_t i = 0; i < output->size / sizeof *texts; ++i)
      give_text(texts[i].data, texts[i].size);
}

static void run(OcContext *context, size_t count) {
  static int64_t shapes[MOST_PORTS][MOST_AXES];
  const OcModel *model = context->model;
  OcTensor inputs[MOST_PORTS];
  OcOutput outputs[MOST_PORTS] = {0};
  for (size_t i = 0; i < count; ++i)
    inputs[i] = take_tensor(model->inputs[i].type, shapes[i]);
  OcStatus status =
      oc_run(context, inputs, count, outputs, model->output_count);
  give_name(oc_message(context));
  for (size_t i = 0; status == OC_OK && i < model->output_count; ++i)
    give_tensor(&outputs[i]);
  for (size_t i = 0; i < count; ++i)
    free((void *)inputs[i].data);
}

int main(void) {
#ifdef _WIN32
  _setmode(0, _O_BINARY);
  _setmode(1, _O_BINARY);
#endif
  void *library = NULL;
  OcContext *context = NULL;
  for (const char *loaded = "";; fflush(stdout)) {
    const char *path = take_text().data;
    if (strcmp(path, loaded) != 0) {
      oc_destroy(context);
      if (library)
        dlclose(library);
      library = dlopen(loaded = path, RTLD_NOW);
      void (*get)(void) = (void (*)(void))dlsym(library, OC_MODEL_SYMBOL);
      if (!library || oc_create(((const OcModel *(*)(void))get)(),
                                &(OcOptions){.threads = 3}, &context) != OC_OK)
        return 1;
    }
    int64_t count = take_number();
    if (count >= 0) {
      run(context, (size_t)count);
      continue;
    }
    give_name("");
    describe(context->model->inputs, context->model->input_count);
    describe(context->model->outputs, context->model->output_count);
  }
}
