// The ops that make a tensor out of no other.

#include "dialects/nn/Constants.h"
#include "passes/codegen/builder/Conversions.h"
#include "passes/export/Converters.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace oc::exporting {

using namespace nn;

/// The one value of a splat, in its exported type.
static TypedAttr splatElement(DenseElementsAttr dense) {
  Type element = dense.getElementType(), exported = exportedElement(element);
  if (element == exported)
    return dense.getSplatValue<TypedAttr>();
  if (isSmallType(element))
    return IntegerAttr::get(exported, dense.getRawData().front());
  return IntegerAttr::get(exported, dense.getSplatValue<APInt>());
}

LogicalResult convert(LinalgBuilder &b, ConstantOp op) {
  Tensor result = op.getResult();
  if (result.numElements() == 0) {
    b.set(result, b.emptyLike(result).value);
    return success();
  }
  RankedTensorType type = exportedType(result.type());
  TypedAttr value;
  if (DenseElementsAttr dense = matchDense(result); dense && dense.isSplat()) {
    value = DenseElementsAttr::get(type, Attribute(splatElement(dense)));
  } else if (llvm::Expected<Bytes> bytes = readConstant(op.getValue());
             !bytes) {
    return emitError(op.getLoc(), llvm::toString(bytes.takeError()));
  } else if (result.isBool()) {
    // Upstream does not agree on how a resource holds booleans.
    SmallVector<bool> truths((*bytes)->getBufferStart(),
                             (*bytes)->getBufferEnd());
    value = DenseElementsAttr::get(type, ArrayRef(truths));
  } else {
    value = makeConstant(type, std::move(*bytes));
  }
  b.set(result, arith::ConstantOp::create(b.code, value));
  return success();
}

Array convert(LinalgBuilder &b, DimOp op) {
  Tensor result = op.getResult();
  auto elements =
      llvm::map_to_vector(op.getElements().getValues(), [&](const Dim &dim) {
        return codegen::fromIndex(b.space.evaluate(dim), result.elementType())
            .value();
      });
  return {tensor::FromElementsOp::create(b.code, exportedType(result.type()),
                                         elements),
          result.shape(), result.elementType()};
}

Array iota(LinalgBuilder &b, ArrayRef<Dim> shape, size_t axis, Type element) {
  return b.generate(shape, element, [&](const Index &index) {
    return codegen::fromIndex(b.space.evaluate(index[axis]), element).value();
  });
}

Array convert(LinalgBuilder &b, IotaOp op) {
  return iota(b, shapeOf(op.getType()), /*axis=*/0,
              op.getType().getElementType());
}

} // namespace oc::exporting
