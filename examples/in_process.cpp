// JIT-compiles the upscaler inside this program, and runs it on one row.

#include "onnx_compile/compiler.h"

#include <array>
#include <iostream>

int main(int argc, char **argv) {
  if (argc != 2) {
    std::cerr << "usage: in-process upscaler.onnxtxt\n";
    return 2;
  }
  try {
    onnx_compile::Session session(
        onnx_compile::jit(argv[1], {.dims = {{"planes", 1}}}));

    std::array<float, 4> row{0, 0, 1, 1};
    std::array<int64_t, 4> shape{1, 1, 1, row.size()};
    OcTensor input{OC_FLOAT32, shape.size(), shape.data(), nullptr, row.data()};
    const OcTensor &large = session.run({&input, 1}).front().tensor;

    for (float value :
         std::span(static_cast<const float *>(large.data), large.shape[3]))
      std::cout << value << '\n';
    return 0;
  } catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
