// The ops that make a tensor out of no other.

#include "dialects/nn/Constants.h"
#include "passes/codegen/builder/Conversions.h"
#include "passes/export/Converters.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace oc::exporting {

using namespace nn;

/// The one value of a uniform constant, in its exported type.
static TypedAttr uniformElement(DenseElementsAttr dense) {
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
    b.set(result, b.empty(result.shape(), result.elementType()).value);
    return success();
  }
  RankedTensorType type = exportedType(result.type());
  TypedAttr value;
  if (DenseElementsAttr dense = matchDense(result); dense && dense.isSplat()) {
    value = DenseElementsAttr::get(type, Attribute(uniformElement(dense)));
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

Array convert(LinalgBuilder &b, IotaOp op) {
  Type element = op.getType().getElementType();
  return b.generate(shapeOf(op.getType()), element, [&](const Index &index) {
    return codegen::fromIndex(b.space.evaluate(index[0]), element).value();
  });
}

} // namespace oc::exporting
