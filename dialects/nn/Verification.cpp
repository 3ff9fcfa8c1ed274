// The rules that each op's operands and attributes must follow.

#include "dialects/nn/Constants.h"
#include "dialects/nn/Ops.h"
#include "dialects/symbolic/Indexing.h"

namespace oc::nn {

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

LogicalResult BlockMatMulOp::verify() {
  if (!llvm::is_contained({2U, 4U, 8U}, getBits()))
    return emitOpError("expected 2, 4 or 8 bits");
  Shape lhs = shapeOf(getLhs().getType()), result = shapeOf(getType());
  if (lhs.empty() || result.empty() ||
      ArrayRef(lhs).drop_back() != ArrayRef(result).drop_back() ||
      !lhs.back().isConstant() || !result.back().isConstant())
    return emitOpError("expected [rows..., k] to give [rows..., n], with fixed "
                       "k and n");
  int64_t depth = lhs.back().getOffset(),
          blocks = getScales().getType().getDimSize(1);
  if (blocks < 1 || blocks > depth || depth % (blocks * blockUnit) != 0)
    return emitOpError("expected blocks of a multiple of 16 rows");
  Dim panels = ceilDiv(result.back(), panelWidth);
  Shape perBlock{panels, blocks, panelWidth};
  if (Tensor(getCodes()).shape() !=
          Shape{panels, depth / getFieldsPerWord(), panelWidth} ||
      Tensor(getScales()).shape() != perBlock ||
      Tensor(getZeros()).shape() != perBlock)
    return emitOpError("expected codes, scales and zeros in panels of 16 "
                       "columns");
  return success();
}

LogicalResult PartialAttentionOp::verify() {
  Tensor query = getQuery(), key = getKey(), value = getValue(),
         bias = getBias(), result = getResult();
  if (query.rank() < 2 || key.rank() != query.rank() ||
      value.rank() != query.rank() || result.rank() != query.rank() + 1)
    return emitOpError("expected batches of matrices, and an axis of parts");
  Shape rows(ArrayRef(query.shape()).drop_back());
  ArrayRef<Dim> batch = ArrayRef(rows).drop_back();
  Dim keys = key.size(-1), parts = result.size(-2);
  if (key.shape() != join(batch, {query.size(-1), keys}) ||
      value.shape() != join(batch, {keys, value.size(-1)}) ||
      Tensor(getFirsts()).shape() != rows ||
      Tensor(getEnds()).shape() != rows ||
      (bias && (bias.shape() != join(rows, keys) ||
                bias.elementType() != query.elementType())) ||
      result.shape() != join(rows, {parts, value.size(-1) + 2}))
    return emitOpError("expected the operands of an attention, a range for "
                       "each query, and [batch..., m, parts, e + 2]");
  if (!provablyAtMost(1, parts))
    return emitOpError("needs at least one part");
  return success();
}

LogicalResult AppendOp::verify() {
  Shape cache = shapeOf(getCache().getType()),
        fresh = shapeOf(getFresh().getType()), result = shapeOf(getType());
  uint64_t axis = getAxis(), samples = getSampleAxis();
  if (axis >= cache.size() ||
      !llvm::all_equal({cache.size(), fresh.size(), result.size()}))
    return emitOpError("expected tensors that have the axis");
  if (!getStarts() && (getDrops() || result[axis] != cache[axis] + fresh[axis]))
    return emitOpError("must keep all rows unless it has starts");
  fresh[axis] = result[axis] = cache[axis];
  if (fresh != cache || result != cache)
    return emitOpError("expected equal sizes on the other axes");
  for (Tensor x : {getStarts(), getDrops()})
    if (x && (samples >= cache.size() || samples == axis ||
              x.size(0) != cache[samples]))
      return emitOpError("expected a start and a drop for each sample");
  return success();
}

LogicalResult ScatterOp::verify() {
  Tensor input = getInput();
  if (input.rank() != 2 ||
      Tensor(getUpdates()).shape() !=
          Shape{Tensor(getIndices()).size(0), input.size(1)})
    return emitOpError(
        "expected a matrix, and a row of updates for each index");
  if (getKind() && isSmallType(input.elementType()))
    return emitOpError("cannot combine elements of this type");
  return success();
}

LogicalResult SortOp::verify() {
  Tensor input = getInput(), result = getResult();
  if (input.size(0) != result.size(0) ||
      isLess(input.size(1), result.size(1)) == 1)
    return emitOpError("expected the same rows, and no longer ones");
  if (getCounts() && Tensor(getCounts()).size(0) != input.size(0))
    return emitOpError("expected a count for each row");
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
  Type product = productType(input, filter);
  bool widens = product && product.isBF16() && result.elementType().isF32();
  if ((product != result.elementType() && !widens) ||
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

LogicalResult SoftmaxOp::verify() {
  return areAxes(getAxes(), getType().getRank())
             ? success()
             : emitOpError("expected strictly increasing axes of the input");
}

LogicalResult NormalizeOp::verify() {
  return areAxes(getAxes(), getType().getRank())
             ? success()
             : emitOpError("expected strictly increasing axes of the input");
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

} // namespace oc::nn
