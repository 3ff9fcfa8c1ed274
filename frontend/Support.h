// Finds what stands in a model's way before any of it is converted.

#pragma once

#include <cstdint>

namespace onnx {
class ModelProto;
} // namespace onnx

namespace oc::frontend {

/// Refuses an opset that is too new, recursive functions, and with one message
/// all operators that have no converter. Returns the number of nodes.
int64_t checkSupport(const onnx::ModelProto &model);

} // namespace oc::frontend
