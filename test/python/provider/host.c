// usage: host PLUGIN MODEL ROWS COLUMNS
//
// Runs a model in ONNX Runtime with the plugin. The float matrix `x` comes from
// the standard input, and `y` goes to the standard output. ONNX Runtime writes
// a profile into the current folder.

#include <onnxruntime_c_api.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char name[] = "OnnxCompileExecutionProvider";
static const OrtApi *ort;

static void check(OrtStatus *status) {
  if (!status)
    return;
  fprintf(stderr, "%s\n", ort->GetErrorMessage(status));
  exit(1);
}

static OrtSession *open_session(OrtEnv *env, const char *model) {
  OrtSessionOptions *options;
  check(ort->CreateSessionOptions(&options));
  check(ort->EnableProfiling(options, "profile"));
  const OrtEpDevice *const *devices;
  size_t count;
  check(ort->GetEpDevices(env, &devices, &count));
  for (size_t i = 0; i < count; ++i)
    if (strcmp(ort->EpDevice_EpName(devices[i]), name) == 0)
      check(ort->SessionOptionsAppendExecutionProvider_V2(
          options, env, &devices[i], 1, NULL, NULL, 0));
  OrtSession *session;
  check(ort->CreateSession(env, model, options, &session));
  ort->ReleaseSessionOptions(options);
  return session;
}

static void run(OrtSession *session, int64_t rows, int64_t columns) {
  OrtAllocator *allocator;
  check(ort->GetAllocatorWithDefaultOptions(&allocator));
  OrtValue *x, *y = NULL;
  check(ort->CreateTensorAsOrtValue(allocator, (int64_t[]){rows, columns}, 2,
                                    ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &x));
  void *elements;
  check(ort->GetTensorMutableData(x, &elements));
  if (fread(elements, sizeof(float) * columns, rows, stdin) != (size_t)rows)
    check(ort->CreateStatus(ORT_FAIL, "the input is too short"));

  check(ort->Run(session, NULL, (const char *[]){"x"}, (const OrtValue *[]){x},
                 1, (const char *[]){"y"}, 1, &y));
  size_t bytes;
  check(ort->GetTensorMutableData(y, &elements));
  check(ort->GetTensorSizeInBytes(y, &bytes));
  fwrite(elements, 1, bytes, stdout);
  ort->ReleaseValue(x);
  ort->ReleaseValue(y);
}

int main(int argc, char **argv) {
  if (argc != 5)
    return 2;
  ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
  OrtEnv *env;
  check(ort->CreateEnv(ORT_LOGGING_LEVEL_WARNING, "host", &env));
  check(ort->RegisterExecutionProviderLibrary(env, name, argv[1]));
  OrtSession *session = open_session(env, argv[2]);
  run(session, atoi(argv[3]), atoi(argv[4]));
  ort->ReleaseSession(session);
  check(ort->UnregisterExecutionProviderLibrary(env, name));
  ort->ReleaseEnv(env);
  return 0;
}
