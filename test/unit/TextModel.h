// Models in ONNX's text syntax, for tests of the C and C++ interfaces.

#pragma once

#include "onnx_compile/compiler.h"

#include <gtest/gtest.h>

#include <fstream>
#include <unistd.h>

/// Compiles `graph`, which may use the domain "my", into this process.
inline onnx_compile::Model
jitText(const std::string &graph,
        const onnx_compile::CompileOptions &options = {}) {
  struct File {
    ~File() { std::filesystem::remove(path); }
    std::string path;
  } file{testing::TempDir() + "model" + std::to_string(getpid()) + ".onnxtxt"};
  std::ofstream(file.path)
      << R"(<ir_version: 8, opset_import: ["" : 17, "my" : 3]>)" << graph;
  return onnx_compile::jit(file.path, options);
}
