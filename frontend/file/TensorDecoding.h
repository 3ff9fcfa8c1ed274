// The shapes and elements of tensors, from ONNX's encodings of them.

#pragma once

#include "dialects/nn/Constants.h"

namespace onnx {
class TensorProto;
} // namespace onnx

namespace oc::frontend {

/// Refuses a shape with a negative size, too many elements to address, or
/// beyond the limits.
void checkShape(ArrayRef<nn::Dim> shape);
/// ONNX stores elements of less than 8 bits with no gaps, the first lowest.
int64_t storedBits(Type element);
int64_t storedBytes(RankedTensorType type);
/// Gives each of the stored elements bytes of its own.
nn::Bytes spreadElements(nn::Bytes stored, RankedTensorType type);

/// Refuses a length that is not that of a tensor of `type`.
void checkByteCount(RankedTensorType type, uint64_t length);

RankedTensorType typeOf(const onnx::TensorProto &tensor, MLIRContext &context);

/// The elements that `tensor` holds itself, as raw data or in a typed field.
nn::Bytes readElements(const onnx::TensorProto &tensor, RankedTensorType type);

/// The constant of `shape` that is zero but for `values`. Each has a row-major
/// offset or a row of coordinates in `indices`.
TypedAttr densify(TypedAttr values, TypedAttr indices, ArrayRef<nn::Dim> shape);

} // namespace oc::frontend
