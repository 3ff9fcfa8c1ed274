// Continues a list of token numbers with the likeliest ones. The library is a
// decoder compiled with --state, as docs/generation.md shows.

#include <onnx_compile/model.h>

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { CAPACITY = 2048 };

/// `logits` is [1, positions, vocabulary].
static int64_t likeliest(const OcTensor *logits) {
  int64_t vocabulary = logits->shape[2], best = 0;
  const float *last =
      (const float *)logits->data + (logits->shape[1] - 1) * vocabulary;
  for (int64_t token = 1; token < vocabulary; ++token)
    if (last[token] > last[best])
      best = token;
  return best;
}

/// Gives the model the tokens that its state lacks, and appends one more.
static OcStatus extend(OcContext *context, int64_t *tokens, int64_t length) {
  static int64_t mask[CAPACITY];
  int64_t known = oc_state_length(context);
  for (int64_t position = known; position < length; ++position)
    mask[position] = 1;
  const int64_t fresh[] = {1, length - known}, whole[] = {1, length};
  OcTensor inputs[] = {{OC_INT64, 2, fresh, NULL, tokens + known},
                       {OC_INT64, 2, whole, NULL, mask}};
  OcOutput logits = {0};
  OcStatus status = oc_run(context, inputs, 2, &logits, 1);
  if (status == OC_OK)
    tokens[length] = likeliest(&logits.tensor);
  return status;
}

int main(int argc, char **argv) {
  long length = argc - 3, count = length > 0 ? strtol(argv[2], NULL, 10) : 0;
  if (count < 1 || count > CAPACITY - length) {
    fprintf(stderr, "usage: generate LIBRARY COUNT TOKEN..., for %d in all\n",
            CAPACITY);
    return 2;
  }
  static int64_t tokens[CAPACITY];
  for (long position = 0; position < length; ++position)
    tokens[position] = strtol(argv[3 + position], NULL, 10);

  void *library = dlopen(argv[1], RTLD_NOW);
  const OcModel *(*model)(void) =
      library ? dlsym(library, OC_MODEL_SYMBOL) : NULL;
  if (!model) {
    fprintf(stderr, "%s\n", dlerror());
    return 1;
  }
  OcOptions options = {.state_capacity = CAPACITY};
  OcContext *context = NULL;
  OcStatus status = oc_create(model(), &options, &context);
  if (status != OC_OK) {
    fprintf(stderr, "%s\n", oc_status_text(status));
    return 1;
  }
  while (count-- && (status = extend(context, tokens, length)) == OC_OK)
    printf("%lld\n", (long long)tokens[length++]);
  if (status != OC_OK)
    fprintf(stderr, "%s\n", oc_message(context));
  oc_destroy(context);
  return status != OC_OK;
}
