#include "passes/export/LinalgBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace oc::exporting {

Type exportedElement(Type element) {
  if (nn::isSmallType(element))
    return IntegerType::get(element.getContext(), 8);
  if (auto integer = dyn_cast<IntegerType>(element))
    return IntegerType::get(element.getContext(), integer.getWidth());
  return element;
}

RankedTensorType exportedType(ArrayRef<Dim> shape, Type element) {
  return nn::tensorType(shape, exportedElement(element)).dropEncoding();
}

RankedTensorType exportedType(Type tensorType) {
  return exportedType(nn::shapeOf(tensorType),
                      cast<ShapedType>(tensorType).getElementType());
}

LinalgBuilder::LinalgBuilder(func::FuncOp function)
    : code(function, Cpu::baseline(), /*lanes=*/1), space(code) {}

Array LinalgBuilder::get(nn::Tensor tensor) const {
  return {values.at(tensor), tensor.shape(), tensor.elementType()};
}

SmallVector<Value> LinalgBuilder::evaluateAll(ArrayRef<Dim> dims) {
  return llvm::map_to_vector(dims,
                             [&](const Dim &dim) { return evaluate(dim); });
}

SmallVector<OpFoldResult> LinalgBuilder::evaluateMixed(ArrayRef<Dim> dims) {
  return llvm::map_to_vector(dims, [&](const Dim &dim) -> OpFoldResult {
    if (dim.isConstant())
      return code.getIndexAttr(dim.getOffset());
    return evaluate(dim);
  });
}

SmallVector<AffineExpr> LinalgBuilder::counters(size_t count, size_t first) {
  SmallVector<AffineExpr> result;
  for (size_t loop = first; loop < first + count; ++loop)
    result.push_back(code.getAffineDimExpr(loop));
  return result;
}

Lanes LinalgBuilder::decode(Value stored, Type element) {
  if (Type wide = nn::computeType(element); wide != element)
    return {code, arith::ExtFOp::create(code, wide, stored)};
  return {code, stored, element.isUnsignedInteger() || element.isInteger(1)};
}

Value LinalgBuilder::encode(Lanes x, Type element) {
  if (nn::computeType(element) == element)
    return x.value();
  return arith::TruncFOp::create(code, element, x.value());
}

Value LinalgBuilder::extract(const Array &array, ArrayRef<Dim> index) {
  return tensor::ExtractOp::create(code, array.value, evaluateAll(index));
}

Value LinalgBuilder::insert(Value element, Value tensor, ArrayRef<Dim> index) {
  return tensor::InsertOp::create(code, element, tensor, evaluateAll(index));
}

Value LinalgBuilder::insertSlice(const Array &part, Value tensor,
                                 ArrayRef<Dim> offsets) {
  if (part.isEmpty())
    return tensor;
  SmallVector<OpFoldResult> starts = evaluateMixed(offsets);
  return tensor::InsertSliceOp::create(code, part.value, tensor, starts,
                                       evaluateMixed(part.shape),
                                       evaluateMixed(Shape(part.rank(), 1)));
}

Array LinalgBuilder::empty(ArrayRef<Dim> shape, Type element) {
  return {tensor::EmptyOp::create(code, evaluateMixed(shape),
                                  exportedElement(element)),
          Shape(shape), element};
}

Array LinalgBuilder::full(ArrayRef<Dim> shape, Type element, Value stored) {
  Array result = empty(shape, element);
  result.value =
      linalg::FillOp::create(code, stored, result.value).getResult(0);
  return result;
}

Value LinalgBuilder::copyInto(Value source, Value destination) {
  return linalg::CopyOp::create(code, source, destination).getResult(0);
}

Array LinalgBuilder::copy(const Array &array) {
  Array result = empty(array.shape, array.element);
  result.value = copyInto(array.value, result.value);
  return result;
}

Array LinalgBuilder::generic(const Array &init, ArrayRef<Access> inputs,
                             size_t reductions,
                             function_ref<Value(ValueRange)> body) {
  SmallVector<utils::IteratorType> loops(init.rank(),
                                         utils::IteratorType::parallel);
  loops.append(reductions, utils::IteratorType::reduction);
  SmallVector<Value> operands;
  SmallVector<AffineMap> maps;
  auto addMap = [&](ArrayRef<AffineExpr> index) {
    maps.push_back(AffineMap::get(loops.size(), 0, index, code.getContext()));
  };
  for (const Access &input : inputs) {
    if (input.array.isEmpty())
      return init;
    operands.push_back(input.array.value);
    addMap(input.index);
  }
  addMap(counters(init.rank()));

  // The op is in place before its body, so that sizes are computed outside it.
  auto op = linalg::GenericOp::create(code, init.value.getType(), operands,
                                      init.value, maps, loops,
                                      [](OpBuilder &, Location, ValueRange) {});
  OpBuilder::InsertionGuard guard(code);
  code.setInsertionPointToEnd(op.getBody());
  linalg::YieldOp::create(code, body(op.getBody()->getArguments()));
  return {op.getResult(0), init.shape, init.element};
}

Array LinalgBuilder::generate(ArrayRef<Dim> shape, Type element,
                              function_ref<Value(const Index &)> body) {
  return generic(empty(shape, element), {}, 0, [&](ValueRange) {
    Index index(shape.size());
    for (auto [axis, size] : llvm::enumerate(shape))
      if (size != 1)
        index[axis] =
            space.name({code, linalg::IndexOp::create(code, axis)}, size);
    return body(index);
  });
}

} // namespace oc::exporting
