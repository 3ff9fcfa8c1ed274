#include "dialects/nn/Tensor.h"

#include "dialects/nn/Dialect.h"

namespace oc::nn {

RankedTensorType tensorType(ArrayRef<Dim> shape, Type elementType) {
  SmallVector<int64_t> sizes;
  Shape dynamic;
  for (const Dim &size : shape) {
    // The lowest negative size must not pass for MLIR's mark of a dynamic one.
    sizes.push_back(size.isConstant()
                        ? std::max(size.getOffset(), ShapedType::kDynamic + 1)
                        : ShapedType::kDynamic);
    if (!size.isConstant())
      dynamic.push_back(size);
  }
  Attribute encoding;
  if (!dynamic.empty())
    encoding = DimsAttr::get(elementType.getContext(), dynamic);
  return RankedTensorType::get(sizes, elementType, encoding);
}

Shape shapeOf(Type tensorType) {
  auto type = cast<RankedTensorType>(tensorType);
  auto dims = dyn_cast_or_null<DimsAttr>(type.getEncoding());
  Shape shape;
  size_t next = 0;
  for (int64_t size : type.getShape()) {
    if (!ShapedType::isDynamic(size))
      shape.push_back(size);
    else // Types are inferred while parsing, before a bare `?` is rejected.
      shape.push_back(dims ? dims.getValues()[next++] : Dim::size("?"));
  }
  return shape;
}

Type boolsLike(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return type;
  return tensorType(shapeOf(tensor), IntegerType::get(type.getContext(), 1));
}

bool isSmallType(Type elementType) {
  if (auto real = dyn_cast<FloatType>(elementType))
    return real.getWidth() <= 8;
  return elementType.isInteger(2) || elementType.isInteger(4);
}

int64_t byteWidth(Type elementType) {
  return llvm::divideCeil(elementType.getIntOrFloatBitWidth(), 8);
}

Dim byteSize(Type tensorType) {
  return product(shapeOf(tensorType)) *
         byteWidth(cast<ShapedType>(tensorType).getElementType());
}

Type computeType(Type elementType) {
  if (elementType.isF16() || elementType.isBF16())
    return Float32Type::get(elementType.getContext());
  return elementType;
}

Axes axisRange(int64_t first, int64_t end) {
  return llvm::to_vector<4>(llvm::seq(first, std::max(first, end)));
}

bool areTrailing(ArrayRef<int64_t> axes, int64_t rank) {
  return !axes.empty() && axes.front() + std::ssize(axes) == rank;
}

bool areAxes(ArrayRef<int64_t> axes, int64_t rank) {
  return !axes.empty() && axes.front() >= 0 && axes.back() < rank &&
         std::ranges::adjacent_find(axes, std::greater_equal()) == axes.end();
}

Type productType(Tensor lhs, Tensor rhs) {
  if (lhs.elementType().isUnsignedInteger(8) &&
      rhs.elementType().isSignlessInteger(8))
    return IntegerType::get(lhs.getContext(), 32);
  return lhs.elementType() == rhs.elementType() ? lhs.elementType() : nullptr;
}

} // namespace oc::nn
