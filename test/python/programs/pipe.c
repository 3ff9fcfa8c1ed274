// usage: pipe LIBRARY before|after < inputs > outputs
//
// Each input is its sizes as 64-bit integers and then its elements. Only the
// outputs' elements are written. A string is its size and then its bytes. The
// inputs, the outputs and the context's memory each have a page that cannot be
// touched, directly before or after them.

#define _GNU_SOURCE
#include "onnx_compile/model.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 1 << 16, MOST_PORTS = 256 };
static const size_t REGION = (size_t)1 << 34;
static char *region;
static size_t used;
static int guards_end;

static void *guarded(size_t bytes) {
  size_t pages = (bytes + PAGE - 1) / PAGE * PAGE;
  char *start = region + used + PAGE;
  used += pages + PAGE;
  if (used >= REGION || mprotect(start, pages, PROT_READ | PROT_WRITE) != 0)
    return NULL;
  memset(start, 0xff, pages);
  return guards_end ? start + pages - bytes : start;
}

// These two take the place of libc's for the library too.
int posix_memalign(void **memory, size_t alignment, size_t bytes) {
  *memory = guarded((bytes + 63) / 64 * 64);
  return !*memory;
}

void __libc_free(void *memory);

void free(void *memory) {
  if ((uintptr_t)memory - (uintptr_t)region >= REGION || !region)
    __libc_free(memory);
}

static void *allocate_output(void *user, size_t number, size_t bytes) {
  return guarded(bytes);
}

static void read_strings(OcString *strings, size_t count) {
  for (OcString *next = strings; next < strings + count; ++next) {
    fread(&next->size, sizeof next->size, 1, stdin);
    char *text = guarded(next->size);
    fread(text, 1, next->size, stdin);
    next->data = text;
  }
}

static void write_output(const OcOutput *output) {
  if (output->tensor.type != OC_STRING) {
    fwrite(output->tensor.data, 1, output->size, stdout);
    return;
  }
  const OcString *strings = output->tensor.data;
  for (size_t i = 0; i < output->size / sizeof *strings; ++i) {
    fwrite(&strings[i].size, sizeof strings[i].size, 1, stdout);
    fwrite(strings[i].data, 1, strings[i].size, stdout);
  }
}

static OcTensor read_input(const OcValueInfo *info) {
  int64_t *shape = guarded(info->rank * sizeof *shape);
  fread(shape, sizeof *shape, info->rank, stdin);
  size_t bytes = oc_type_info(info->type).size;
  for (uint32_t axis = 0; axis < info->rank; ++axis)
    bytes *= (size_t)shape[axis];
  void *elements = guarded(bytes);
  if (info->type == OC_STRING)
    read_strings(elements, bytes / sizeof(OcString));
  else
    fread(elements, 1, bytes, stdin);
  return (OcTensor){info->type, info->rank, shape, NULL, elements};
}

int main(int argc, char **argv) {
  region = mmap(NULL, REGION, PROT_NONE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  guards_end = strcmp(argv[2], "after") == 0;
  void *library = dlopen(argv[1], RTLD_NOW);
  if (!library)
    return fputs(dlerror(), stderr), 1;
  const OcModel *model =
      ((const OcModel *(*)(void))dlsym(library, OC_MODEL_SYMBOL))();
  OcContext *context = NULL;
  OcStatus status = oc_create(
      model, &(OcOptions){.threads = 3, .allocate_output = allocate_output},
      &context);
  if (status != OC_OK)
    return fputs(oc_status_text(status), stderr), 1;

  OcTensor inputs[MOST_PORTS];
  OcOutput outputs[MOST_PORTS] = {0};
  for (size_t i = 0; i < model->input_count; ++i)
    inputs[i] = read_input(&model->inputs[i]);
  if (oc_run(context, inputs, model->input_count, outputs,
             model->output_count) != OC_OK)
    return fputs(oc_message(context), stderr), 1;
  for (size_t i = 0; i < model->output_count; ++i)
    write_output(&outputs[i]);
  fputs(context->cpu, stderr);
  oc_destroy(context);
  return 0;
}
