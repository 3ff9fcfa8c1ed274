// Finds what stands in a model's way before any of it is converted.

#pragma once

#include <cstdint>
#include <string>

namespace onnx {
class ModelProto;
} // namespace onnx

namespace oc::frontend {

struct Support {
  int64_t nodes;
  /// One message for all operators that have no converter, or "".
  std::string problem;
};

/// Refuses an opset that is too new, and recursive functions.
Support checkSupport(const onnx::ModelProto &model);

} // namespace oc::frontend
