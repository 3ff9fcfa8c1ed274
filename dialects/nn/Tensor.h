// Tensor types and values, seen with their symbolic shapes.

#pragma once

#include "dialects/symbolic/Dim.h"

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Value.h"

namespace oc::nn {

using Axes = SmallVector<int64_t, 4>;

RankedTensorType tensorType(ArrayRef<Dim> shape, Type elementType);
Shape shapeOf(Type tensorType);
/// The type of booleans in the shape of `type`.
Type boolsLike(Type type);

/// The element type of strings, which are numbers that the runtime gives them.
inline Type stringType(MLIRContext *context) {
  return IntegerType::get(context, 32, IntegerType::Signed);
}
inline bool isStringType(Type elementType) {
  return elementType.isSignedInteger(32);
}
/// True for the floats of at most 8 bits and the integers of 2 and 4.
bool isSmallType(Type elementType);
/// The bytes that one element takes in memory.
int64_t byteWidth(Type elementType);
/// The bytes that a tensor takes in memory.
Dim byteSize(Type tensorType);
/// The type in which arithmetic on `elementType` is done: f32 for the halves.
Type computeType(Type elementType);

/// The axes `first`, ..., `end - 1`.
Axes axisRange(int64_t first, int64_t end);
/// True if there are `axes`, strictly increasing, and all are among `rank`
/// axes.
bool areAxes(ArrayRef<int64_t> axes, int64_t rank);
/// True if increasing `axes` are the last ones of `rank` axes.
bool areTrailing(ArrayRef<int64_t> axes, int64_t rank);

/// A value of ranked tensor type, or null.
class Tensor : public Value {
public:
  Tensor() = default;
  Tensor(Value value) : Value(value) {}
  template <typename T>
  Tensor(mlir::detail::TypedValue<T> value) : Value(value) {}

  RankedTensorType type() const {
    return mlir::cast<RankedTensorType>(getType());
  }
  Type elementType() const { return type().getElementType(); }
  int64_t rank() const { return type().getRank(); }
  Shape shape() const { return shapeOf(getType()); }
  /// The size of an axis. A negative one counts from the end.
  Dim size(int64_t axis) const {
    axis += axis < 0 ? rank() : 0;
    return type().isDynamicDim(axis) ? shape()[axis] : type().getDimSize(axis);
  }
  Dim numElements() const { return product(shape()); }
  bool isFloat() const {
    return mlir::isa<FloatType>(elementType()) && !isSmallType(elementType());
  }
  bool isBool() const { return elementType().isInteger(1); }
  bool isString() const { return isStringType(elementType()); }
};

/// The type in which products of such elements are summed, or null.
Type productType(Tensor lhs, Tensor rhs);

} // namespace oc::nn
