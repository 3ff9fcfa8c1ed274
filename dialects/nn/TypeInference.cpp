// The result types that follow from an op's operands and attributes.

#include "dialects/nn/Ops.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace oc::nn {

static bool allRanked(ValueRange values) {
  return llvm::all_of(values.getTypes(), llvm::IsaPred<RankedTensorType>);
}

LogicalResult TransposeOp::inferReturnTypes(MLIRContext *,
                                            std::optional<Location> loc,
                                            Adaptor adaptor,
                                            SmallVectorImpl<Type> &types) {
  Tensor input = adaptor.getInput();
  ArrayRef<int64_t> order = adaptor.getOrder();
  if (!allRanked(input) || std::ssize(order) != input.rank() ||
      !isPermutationVector(order))
    return emitOptionalError(loc,
                             "expected an order that names each axis once");
  types.push_back(
      tensorType(applyPermutation(input.shape(), order), input.elementType()));
  return success();
}

LogicalResult ConcatOp::inferReturnTypes(MLIRContext *,
                                         std::optional<Location> loc,
                                         Adaptor adaptor,
                                         SmallVectorImpl<Type> &types) {
  ValueRange inputs = adaptor.getInputs();
  uint64_t axis = adaptor.getAxis();
  if (inputs.empty() || !allRanked(inputs) ||
      axis >= uint64_t(Tensor(inputs[0]).rank()))
    return emitOptionalError(loc, "expected inputs that have the axis");
  Shape shape = Tensor(inputs[0]).shape();
  for (Tensor input : inputs.drop_front()) {
    Shape other = input.shape();
    Dim before = shape[axis];
    if (other.size() == shape.size())
      shape[axis] = other[axis];
    if (other != shape)
      return emitOptionalError(loc, "expected equal sizes on the other axes");
    shape[axis] += before;
  }
  types.push_back(tensorType(shape, Tensor(inputs[0]).elementType()));
  return success();
}

LogicalResult GatherOp::inferReturnTypes(MLIRContext *,
                                         std::optional<Location> loc,
                                         Adaptor adaptor,
                                         SmallVectorImpl<Type> &types) {
  Tensor input = adaptor.getInput();
  ValueRange indices = adaptor.getIndices();
  uint64_t axis = adaptor.getAxis();
  if (!allRanked(adaptor.getOperands()) || indices.empty() ||
      axis >= uint64_t(input.rank()) ||
      axis + indices.size() > uint64_t(input.rank()) ||
      !llvm::all_equal(llvm::map_to_vector(indices.getTypes(), shapeOf)))
    return emitOptionalError(
        loc, "expected indices of one shape, for axes that the input has");
  Shape from = input.shape();
  Shape shape(ArrayRef(from).take_front(axis));
  shape.append(Tensor(indices[0]).shape());
  llvm::append_range(shape, ArrayRef(from).drop_front(axis + indices.size()));
  types.push_back(tensorType(shape, input.elementType()));
  return success();
}

LogicalResult ReduceOp::inferReturnTypes(MLIRContext *,
                                         std::optional<Location> loc,
                                         Adaptor adaptor,
                                         SmallVectorImpl<Type> &types) {
  Tensor input = adaptor.getInput();
  if (!allRanked(input) || !areAxes(adaptor.getAxes(), input.rank()))
    return emitOptionalError(loc,
                             "expected strictly increasing axes of the input");
  Shape shape = input.shape();
  for (int64_t axis : adaptor.getAxes())
    shape[axis] = 1;
  types.push_back(tensorType(shape, input.elementType()));
  return success();
}

/// The shape of the product of two batches of matrices, if they fit.
static std::optional<Shape> productShape(Shape lhs, ArrayRef<Dim> rhs) {
  if (lhs.size() < 2 || rhs.size() < 2 || lhs.back() != rhs[rhs.size() - 2] ||
      (rhs.size() > 2 && rhs.drop_back(2) != ArrayRef(lhs).drop_back(2)))
    return std::nullopt;
  lhs.back() = rhs.back();
  return lhs;
}

LogicalResult MatMulOp::inferReturnTypes(MLIRContext *,
                                         std::optional<Location> loc,
                                         Adaptor adaptor,
                                         SmallVectorImpl<Type> &types) {
  Tensor lhs = adaptor.getLhs(), rhs = adaptor.getRhs();
  std::optional<Shape> shape;
  if (allRanked(adaptor.getOperands()))
    shape = productShape(lhs.shape(), rhs.shape());
  if (!shape)
    return emitOptionalError(
        loc, "expected [batch..., m, k] times [batch..., k, n] or [k, n]");
  Type element = productType(lhs, rhs);
  if (!element)
    return emitOptionalError(loc, "expected one element type, or ui8 and i8");
  if (adaptor.getWidens() && !element.isBF16())
    return emitOptionalError(loc, "only a product of bf16 widens");
  types.push_back(
      tensorType(*shape, adaptor.getWidens() ? computeType(element) : element));
  return success();
}

LogicalResult AttentionOp::inferReturnTypes(MLIRContext *,
                                            std::optional<Location> loc,
                                            Adaptor adaptor,
                                            SmallVectorImpl<Type> &types) {
  Tensor query = adaptor.getQuery(), key = adaptor.getKey();
  Tensor value = adaptor.getValue(), bias = adaptor.getBias();
  std::optional<Shape> scores, shape;
  if (allRanked(adaptor.getOperands()) &&
      llvm::all_equal({query.rank(), key.rank(), value.rank()}))
    scores = productShape(query.shape(), key.shape());
  if (scores && (!bias || bias.shape() == *scores))
    shape = productShape(*scores, value.shape());
  if (!shape)
    return emitOptionalError(loc,
                             "expected [batch..., m, d], [batch..., d, n], "
                             "[batch..., n, e] and [batch..., m, n]");
  types.push_back(tensorType(*shape, query.elementType()));
  return success();
}

} // namespace oc::nn
