// Finds what stands in a model's way before any of it is converted.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace onnx {
class ModelProto;
} // namespace onnx

namespace oc::frontend {

class OperatorDeclarations;

struct Support {
  int64_t nodes;
  /// One for each operator that has no converter.
  std::vector<std::string> problems;
};

/// Refuses an opset that is too new, and recursive functions.
Support checkSupport(const onnx::ModelProto &model,
                     const OperatorDeclarations &supplied);

} // namespace oc::frontend
