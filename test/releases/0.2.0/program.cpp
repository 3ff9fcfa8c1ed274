// usage: program net.onnx net.so
//
// Uses the C++ interface to get net.onnx in each of three ways, and prints a
// result of each.

#include "onnx_compile/compiler.h"

#include <iostream>

using namespace onnx_compile;

static void print(const Model &model) {
  float x[] = {0, 1, 0, 0};
  int64_t shape[] = {1, 4}, column = 5;
  OcTensor inputs[] = {{model.inputs()[0].type, 2, shape, nullptr, x},
                       {OC_INT64, 0, nullptr, nullptr, &column}};
  Session session(model, {.threads = 1, .cpu = model.get()->cpus[0]});
  OcCancellation cancellation{};
  session.resetState();
  if (!model.states().empty() || session.stateLength() != -1)
    throw Error("the model has a state");
  std::cout << session.cpu() << ' ' << model.outputs()[0].name << ' '
            << *static_cast<const float *>(
                   session.run(inputs, &cancellation)[0].tensor.data)
            << '\n';
}

int main(int, char **argv) try {
  CompileOptions options{.cpu = "x86-64",
                         .optimize = true,
                         .dims = {{"batch", 1}},
                         .shapes = {{"x", {1, 4}}},
                         .name = "net",
                         .winograd = false,
                         .target = "x86_64-linux-gnu",
                         .outputs = {"y"},
                         .dataFolders = {"."},
                         .operators = {},
                         .sizeNames = {},
                         .overrides = {},
                         .states = {},
                         .precision = Precision::F32,
                         .typicalDims = {}};
  compile(argv[1], "new.so", options);
  print(Model::load("new.so"));
  print(Model::load(argv[2]));
  print(jit(argv[1], options));
  return 0;
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
