// The rules that each op's operands and attributes must follow, and the result
// types that follow from them.

#include "dialects/nn/Constants.h"
#include "dialects/nn/Indexing.h"
#include "dialects/nn/Ops.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace oc::nn {

static bool allRanked(ValueRange values) {
  return llvm::all_of(values.getTypes(), llvm::IsaPred<RankedTensorType>);
}

static bool areAxes(ArrayRef<int64_t> axes, int64_t rank) {
  return !axes.empty() && axes.front() >= 0 && axes.back() < rank &&
         std::ranges::adjacent_find(axes, std::greater_equal()) == axes.end();
}

static constexpr StringLiteral badAxes =
    "expected strictly increasing axes of the input";

template <typename Op>
static LogicalResult verifySameShape(Op op) {
  if (shapeOf(op.getInput().getType()) != shapeOf(op.getType()))
    return op.emitOpError("cannot change the shape");
  return success();
}

LogicalResult CastOp::verify() { return verifySameShape(*this); }
LogicalResult BitcastOp::verify() {
  if (byteWidth(getInput().getType().getElementType()) !=
      byteWidth(getType().getElementType()))
    return emitOpError("cannot change the size of an element");
  return verifySameShape(*this);
}

LogicalResult FieldsOp::verify() {
  Tensor words = getInput();
  if (!llvm::is_contained({2U, 4U, 8U}, getBits()) ||
      shapeOf(getType()) !=
          Shape{words.size(0) * getFieldsPerWord(), words.size(1)})
    return emitOpError("expected 2, 4 or 8 bits, and a row for each field");
  return success();
}

LogicalResult ScatterOp::verify() {
  Tensor input = getInput();
  if (input.rank() != 2 ||
      Tensor(getUpdates()).shape() !=
          Shape{Tensor(getIndices()).size(0), input.size(1)})
    return emitOpError(
        "expected a matrix, and a row of updates for each index");
  if (getKind() && isCode(input.elementType()))
    return emitOpError("cannot combine elements of this type");
  return success();
}

LogicalResult SortOp::verify() {
  Tensor input = getInput(), result = getResult();
  if (input.size(0) != result.size(0) ||
      isLess(input.size(1), result.size(1)) == 1)
    return emitOpError("expected the same rows, and no longer ones");
  return success();
}

LogicalResult SuppressOp::verify() {
  if (getCandidates().getType() != getType() ||
      Tensor(getBoxes()).shape() != join(shapeOf(getType()), Dim(4)))
    return emitOpError(
        "expected four coordinates and a result for each candidate");
  return success();
}

LogicalResult QuantizeOp::verify() { return verifySameShape(*this); }
LogicalResult DequantizeOp::verify() { return verifySameShape(*this); }

LogicalResult PReluOp::verify() {
  Tensor input = getInput(), slope = getSlope();
  if (getAxis() >= uint64_t(input.rank()) ||
      slope.shape() != Shape{input.shape()[getAxis()]})
    return emitOpError("expected a vector with one slope for each position on "
                       "the axis");
  return success();
}

LogicalResult BroadcastOp::verify() {
  Shape from = shapeOf(getInput().getType()), to = shapeOf(getType());
  if (from.size() != to.size())
    return emitOpError("cannot change the rank");
  for (auto [a, b] : llvm::zip(from, to))
    if (a.isConstant() && b.isConstant() && a != 1 && a != b)
      return emitOpError("can only repeat an axis of size 1");
  return success();
}

LogicalResult ReshapeOp::verify() {
  Dim from = Tensor(getInput()).numElements();
  if (isEqual(from, Tensor(getResult()).numElements()) == 0)
    return emitOpError("cannot change the number of elements");
  return success();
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

LogicalResult SliceOp::verify() {
  Shape from = shapeOf(getInput().getType()), to = shapeOf(getType());
  ArrayRef<Dim> starts = getStarts().getValues();
  ArrayRef<Dim> steps = getSteps().getValues();
  if (!llvm::all_equal({from.size(), to.size(), starts.size(), steps.size()}))
    return emitOpError("expected a start and a step for each axis");
  for (auto [size, count, start, step] : llvm::zip(from, to, starts, steps)) {
    if (count.bounds().low <= 0)
      continue;
    for (const Dim &end : {start, start + (count - 1) * step})
      if (end.bounds().high < 0 || provablyAtMost(size, end))
        return emitOpError("reads outside its input");
  }
  return success();
}

LogicalResult UnpackOp::verify() {
  Shape packed = shapeOf(getInput().getType()), plain = shapeOf(getType());
  auto interleave = static_cast<int64_t>(getInterleave());
  if (plain.size() < 2 || getAxis() >= plain.size() - 1 ||
      packed.size() != plain.size() + 1 || !packed.back().isConstant() ||
      interleave < 1 || getWidth() < 1)
    return emitOpError("expected an axis of panels and a static width");
  Shape expected(ArrayRef(plain).drop_back());
  expected.back() = ceilDiv(expected.back(), interleave);
  expected.insert(expected.begin() + getAxis(),
                  ceilDiv(plain.back(), getWidth()));
  expected.push_back(getWidth() * interleave);
  if (packed != expected)
    return emitOpError("expected an input of shape ") << toString(expected);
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
    return emitOptionalError(loc, badAxes);
  Shape shape = input.shape();
  for (int64_t axis : adaptor.getAxes())
    shape[axis] = 1;
  types.push_back(tensorType(shape, input.elementType()));
  return success();
}

/// The rules that pooling and convolution share.
template <typename Op>
static LogicalResult verifyWindow(Op op, size_t windowRank) {
  Tensor input = op.getInput(), result = op.getResult();
  if (input.rank() < 3 || result.rank() != input.rank() ||
      result.size(0) != input.size(0))
    return op.emitOpError("expected [batch, spatial..., channels] in and out");
  if (!llvm::all_equal({size_t(input.rank() - 2), windowRank,
                        op.getStrides().size(), op.getDilations().size(),
                        op.getPads().getValues().size()}))
    return op.emitOpError("expected a window size, stride, dilation and pad "
                          "for each spatial axis");
  if (*llvm::min_element(op.getStrides()) < 1 ||
      *llvm::min_element(op.getDilations()) < 1)
    return op.emitOpError("expected positive strides and dilations");
  return success();
}

LogicalResult PoolOp::verify() {
  if (failed(verifyWindow(*this, getWindow().size())))
    return failure();
  Tensor input = getInput(), result = getResult();
  if (result.size(-1) != input.size(-1))
    return emitOpError("cannot change the number of channels");
  if (getKind() == Pooling::ArgMax
          ? !result.elementType().isSignlessInteger(64)
          : result.elementType() != input.elementType())
    return emitOpError("has the wrong element type for its kind");
  return success();
}

/// The type in which products of such elements are summed, or null.
static Type productType(Tensor lhs, Tensor rhs) {
  if (lhs.elementType().isUnsignedInteger(8) &&
      rhs.elementType().isSignlessInteger(8))
    return IntegerType::get(lhs.getContext(), 32);
  return lhs.elementType() == rhs.elementType() ? lhs.elementType() : nullptr;
}

LogicalResult WinogradOp::verify() {
  Tensor input = getInput(), filter = getFilter(), result = getResult();
  if (input.rank() != 4 || result.rank() != 4 ||
      result.size(0) != input.size(0) || getPads().getValues().size() != 2)
    return emitOpError(
        "expected [batch, height, width, channels] in and out, and two pads");
  for (int64_t side : {4, 6})
    if (filter.shape() == Shape{side, side, input.size(3), result.size(3)})
      return success();
  return emitOpError("expected a filter of side 4 or 6 that fits the channels");
}

LogicalResult ConvOp::verify() {
  Tensor input = getInput(), filter = getFilter(), result = getResult();
  if (failed(verifyWindow(*this, filter.rank() - 2)))
    return failure();
  if (productType(input, filter) != result.elementType() ||
      (getFill() && Tensor(getFill()).elementType() != input.elementType()))
    return emitOpError("has element types that do not fit together");
  auto groups = static_cast<int64_t>(getGroups());
  if (groups < 1 || input.size(-1) != filter.size(-2) * groups ||
      result.size(-1) != filter.size(-1) ||
      isEqual(mod(filter.size(-1), groups), 0) == 0)
    return emitOpError(
        "has a filter that does not fit its channels and groups");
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
  types.push_back(tensorType(*shape, element));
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

LogicalResult SoftmaxOp::verify() {
  return areAxes(getAxes(), getType().getRank()) ? success()
                                                 : emitOpError(badAxes);
}

LogicalResult NormalizeOp::verify() {
  return areAxes(getAxes(), getType().getRank()) ? success()
                                                 : emitOpError(badAxes);
}

LogicalResult ConstantOp::verify() {
  if (!isa<DenseIntOrFPElementsAttr, DenseResourceElementsAttr, BlobAttr>(
          getValue()) ||
      !getType().hasStaticShape())
    return emitOpError("expected dense elements, a resource or a blob, of "
                       "static shape");
  auto blob = dyn_cast<BlobAttr>(getValue());
  if (blob && byteSize(getType()) != static_cast<int64_t>(blob.getLength()))
    return emitOpError("has a blob whose length does not fit its type");
  return success();
}

LogicalResult DimOp::verify() {
  if (std::ssize(getElements().getValues()) != getType().getNumElements())
    return emitOpError("expected one expression for each element");
  return success();
}

LogicalResult CheckOp::verify() {
  size_t holes = 0;
  for (StringRef rest = getMessage(); !rest.empty();) {
    if (rest.consume_front("{}"))
      ++holes;
    else if (!rest.consume_front("{{"))
      rest = rest.drop_front();
  }
  if (holes != getValues().getValues().size())
    return emitOpError("expected one value for each '{}' in the message");
  return success();
}

static SmallVector<Type> elements(TypeRange types) {
  return llvm::map_to_vector(
      types, [](Type type) { return getElementTypeOrSelf(type); });
}

LogicalResult IfOp::verifyRegions() {
  if (getCondition().getValues().size() != 1)
    return emitOpError("expected one condition");
  for (Region *region : getRegions()) {
    Block &body = region->front();
    auto exit = body.empty() ? nullptr : dyn_cast<ExitOp>(body.back());
    if (!exit || body.getNumArguments() != 0 ||
        exit.getValues().getValues().size() != getSymbols().size() ||
        elements(exit.getTensors().getTypes()) != elements(getResultTypes()))
      return emitOpError(
          "has a body that does not fit its symbols and results");
  }
  return success();
}

LogicalResult LoopOp::verifyRegions() {
  Block &body = *getBody();
  auto exit = body.empty() ? nullptr : dyn_cast<ExitOp>(body.back());
  if (!exit || getCondition().getValues().size() != 1 ||
      !llvm::all_equal({getSymbols().size(), getStarts().getValues().size(),
                        exit.getValues().getValues().size()}))
    return emitOpError(
        "expected one condition, and a first and a next value for each symbol");

  if (getInits().size() > getNumResults() ||
      !llvm::equal(body.getArgumentTypes(),
                   TypeRange(getResults()).take_front(getInits().size())) ||
      elements(getInits().getTypes()) != elements(body.getArgumentTypes()) ||
      elements(exit.getTensors().getTypes()) != elements(getResultTypes()))
    return emitOpError("has a body that does not fit its operands and results");
  return success();
}

LogicalResult KernelOp::verifyRegions() {
  Block &body = *getBody();
  if (!llvm::equal(body.getArgumentTypes(), getInputs().getTypes()) ||
      body.empty() || !isa<YieldOp>(body.back()) ||
      getYielded().getType() != getType())
    return emitOpError("has a body that does not fit its operands and result");
  if (llvm::count_if(body, [](Operation &op) { return isAnchor(&op); }) > 1)
    return emitOpError("has more than one anchor");
  return success();
}

} // namespace oc::nn
