// ONNX's element types, and those of the dialect that stand for them.

#pragma once

#include "dialects/nn/Tensor.h"

namespace oc::frontend {

/// The type for a `TensorProto.DataType`. Refuses one that is not supported.
Type elementType(int64_t code, MLIRContext &context);
/// The `TensorProto.DataType` for one of the dialect's element types.
int32_t elementTypeCode(Type type);
/// The name of a `TensorProto.DataType`, or "" for one that is unknown.
std::string elementTypeName(int32_t code);
/// The `TensorProto.DataType` that has this name, such as "FLOAT".
std::optional<int32_t> findElementType(StringRef name);
/// The same, but it refuses a name that is unknown.
int32_t elementTypeCode(StringRef name);

} // namespace oc::frontend
