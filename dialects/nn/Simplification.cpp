// Folds and canonical forms. None of them computes on elements: that is left
// to the evaluator, so that no op has a second implementation.

#include "dialects/nn/Constants.h"
#include "dialects/nn/Ops.h"
#include "dialects/symbolic/Indexing.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/PatternMatch.h"

namespace oc::nn {

OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValue(); }

OpFoldResult CastOp::fold(FoldAdaptor) {
  return getInput().getType() == getType() ? getInput() : Value();
}

LogicalResult PowOp::canonicalize(PowOp op, PatternRewriter &rewriter) {
  std::optional<double> exponent = matchUniform(op.getRhs());
  if (exponent != 2 && exponent != 3)
    return failure();
  Value power = MulOp::create(rewriter, op.getLoc(), op.getLhs(), op.getLhs());
  if (exponent == 3)
    power = MulOp::create(rewriter, op.getLoc(), power, op.getLhs());
  rewriter.replaceOp(op, power);
  return success();
}

/// Any view of a uniform constant is a uniform constant. A kernel may need that
/// in memory, so a large one stays a view.
static OpFoldResult foldUniform(Attribute input, RankedTensorType type) {
  auto uniform = dyn_cast_or_null<SplatElementsAttr>(input);
  if (!uniform || !type.hasStaticShape() || type.getNumElements() == 0 ||
      type.getNumElements() > std::max<int64_t>(uniform.size(), 1 << 20))
    return {};
  return uniform.resizeSplat(type);
}

/// Folds a view that its result type describes in full.
template <typename Op>
static OpFoldResult foldByType(Op op, Attribute constantInput) {
  if (op.getInput().getType() == op.getType())
    return op.getInput();
  if (auto inner = op.getInput().template getDefiningOp<Op>()) {
    if (inner.getInput().getType() == op.getType())
      return inner.getInput();
    op.getInputMutable().assign(inner.getInput());
    return op.getResult();
  }
  return foldUniform(constantInput, op.getType());
}

OpFoldResult BroadcastOp::fold(FoldAdaptor adaptor) {
  return foldByType(*this, adaptor.getInput());
}

OpFoldResult ReshapeOp::fold(FoldAdaptor adaptor) {
  // Weights keep their bytes under a new type.
  if (getType().hasStaticShape()) {
    Attribute input = adaptor.getInput();
    if (auto dense = dyn_cast_or_null<DenseElementsAttr>(input))
      return dense.reshape(getType());
    if (auto blob = dyn_cast_or_null<BlobAttr>(input))
      return BlobAttr::get(getContext(), getType(), blob.getFile(),
                           blob.getOffset(), blob.getLength());
    if (auto resource = dyn_cast_or_null<DenseResourceElementsAttr>(input))
      return DenseResourceElementsAttr::get(getType(), resource.getRawHandle());
  }
  return foldByType(*this, adaptor.getInput());
}

/// Moves a transpose after a reshape, where it can meet the next one, and drops
/// the reshape of one repeated element.
LogicalResult ReshapeOp::canonicalize(ReshapeOp op, PatternRewriter &rewriter) {
  if (auto broadcast = op.getInput().getDefiningOp<BroadcastOp>();
      broadcast && Tensor(broadcast.getInput()).numElements() == 1) {
    Type single = tensorType(Shape(op.getType().getRank(), 1),
                             op.getType().getElementType());
    rewriter.replaceOpWithNewOp<BroadcastOp>(
        op, op.getType(),
        ReshapeOp::create(rewriter, op.getLoc(), single, broadcast.getInput()));
    return success();
  }
  auto transpose = op.getInput().getDefiningOp<TransposeOp>();
  if (!transpose)
    return failure();
  Tensor source = transpose.getInput();
  std::optional<Rearrangement> swapped =
      reshapeFirst(source.shape(), transpose.getOrder(), shapeOf(op.getType()));
  if (!swapped)
    return failure();
  Value reshaped = ReshapeOp::create(
      rewriter, op.getLoc(), tensorType(swapped->shape, source.elementType()),
      source);
  rewriter.replaceOpWithNewOp<TransposeOp>(op, reshaped, swapped->order);
  return success();
}

OpFoldResult TransposeOp::fold(FoldAdaptor adaptor) {
  if (isIdentityPermutation(getOrder()))
    return getInput();
  if (auto inner = getInput().getDefiningOp<TransposeOp>()) {
    SmallVector<int64_t> order = applyPermutation(inner.getOrder(), getOrder());
    if (isIdentityPermutation(order))
      return inner.getInput();
    getInputMutable().assign(inner.getInput());
    setOrder(order);
    return getResult();
  }
  return foldUniform(adaptor.getInput(), getType());
}

LogicalResult TransposeOp::canonicalize(TransposeOp op,
                                        PatternRewriter &rewriter) {
  // Moving only axes of size 1 leaves the elements in order.
  Tensor input = op.getInput();
  Axes moved(op.getOrder());
  llvm::erase_if(moved, [&](int64_t axis) { return input.size(axis) == 1; });
  if (llvm::is_sorted(moved)) {
    rewriter.replaceOpWithNewOp<ReshapeOp>(op, op.getType(), input);
    return success();
  }
  if (auto broadcast = input.getDefiningOp<BroadcastOp>()) {
    Value small = TransposeOp::create(rewriter, op.getLoc(),
                                      broadcast.getInput(), op.getOrder());
    rewriter.replaceOpWithNewOp<BroadcastOp>(op, op.getType(), small);
    return success();
  }
  return failure();
}

OpFoldResult SliceOp::fold(FoldAdaptor adaptor) {
  // With unit steps, only the whole input is as large as the input.
  if (getInput().getType() == getType() &&
      llvm::all_of(getSteps().getValues(),
                   [](const Dim &step) { return step == 1; }))
    return getInput();
  return foldUniform(adaptor.getInput(), getType());
}

/// The tensor that the first of `parts` are all of, cut along `axis`, and their
/// number. Otherwise the first part and 1.
static std::pair<Value, size_t> rejoin(ValueRange parts, int64_t axis) {
  auto first = parts.front().getDefiningOp<SliceOp>();
  Shape starts(Tensor(parts.front()).rank(), 0), steps(starts.size(), 1);
  for (auto [number, part] : llvm::enumerate(parts)) {
    auto slice = part.getDefiningOp<SliceOp>();
    if (!slice || slice.getInput() != first.getInput() ||
        slice.getStarts().getValues() != ArrayRef(starts) ||
        slice.getSteps().getValues() != ArrayRef(steps))
      break;
    Shape joined = Tensor(part).shape();
    joined[axis] = starts[axis] += joined[axis];
    if (joined == Tensor(first.getInput()).shape())
      return {first.getInput(), number + 1};
  }
  return {parts.front(), 1};
}

OpFoldResult ConcatOp::fold(FoldAdaptor) {
  // An input that has the result's type leaves no room for the others.
  for (Value input : getInputs())
    if (input.getType() == getType())
      return input;
  auto axis = static_cast<int64_t>(getAxis());
  SmallVector<Value> parts;
  for (ValueRange rest = getInputs(); !rest.empty();) {
    auto [part, count] = rejoin(rest, axis);
    if (Tensor(part).size(axis) != 0)
      parts.push_back(part);
    rest = rest.drop_front(count);
  }
  if (parts.size() == getNumOperands())
    return {};
  if (parts.size() == 1)
    return parts.front();
  getInputsMutable().assign(parts);
  return getResult();
}

} // namespace oc::nn
