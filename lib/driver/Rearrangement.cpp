#include "lib/driver/Rearrangement.h"

#include "dialects/nn/Ops.h"
#include "lib/Errors.h"
#include "lib/backend/Weights.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace oc {

using namespace nn;

/// A concatenation is built before it is read, so a large one would be in
/// memory twice.
constexpr int64_t maxJoinedBytes = 16 << 20;

static ArrayRef<int64_t> sizesOf(Value value) {
  return cast<ShapedType>(value.getType()).getShape();
}

static bool isStored(Value value) {
  return isa<BlockArgument>(value) || matchDense(value);
}

std::optional<Rearrangement::View> Rearrangement::matchView(Value value) {
  while (auto reshape = value.getDefiningOp<ReshapeOp>())
    value = reshape.getInput();
  View view{.source = value, .shape = llvm::to_vector(sizesOf(value))};
  if (llvm::is_contained(view.shape, 0))
    return std::nullopt;
  Shape counters;
  for (auto [axis, size] : llvm::enumerate(view.shape))
    counters.push_back(Dim::index(std::to_string(axis), size));
  Shape index = counters;
  while (auto op = view.source.getDefiningOp<ViewOpInterface>()) {
    index = op.getSourceIndex(index);
    view.source = op->getOperand(0);
    if (!llvm::all_of(index, [](const Dim &i) { return i.countAtoms() < 64; }))
      return std::nullopt;
  }
  Dim address = 0;
  for (auto [position, size] : llvm::zip_equal(index, sizesOf(view.source)))
    address = address * size + position;
  if (DenseElementsAttr dense = matchDense(view.source);
      dense && dense.isSplat())
    address = 0;

  view.offset = address.getOffset();
  view.strides.assign(counters.size(), 0);
  for (const Dim::Term &term : address.getTerms()) {
    const Dim *counter = llvm::find(counters, Dim({1, term.factors}));
    if (counter == counters.end())
      return std::nullopt;
    view.strides[counter - counters.begin()] = term.coefficient;
  }
  return view;
}

std::optional<Rearrangement> Rearrangement::match(Value value) {
  std::optional<View> whole = matchView(value);
  if (!whole)
    return std::nullopt;
  Rearrangement found;
  found.whole = *whole;
  if (isStored(whole->source))
    return found;
  auto concat = whole->source.getDefiningOp<ConcatOp>();
  if (!concat || byteSize(concat.getType()).getOffset() > maxJoinedBytes)
    return std::nullopt;
  for (Value operand : concat->getOperands()) {
    std::optional<View> part = matchView(operand);
    if (!part || !isStored(part->source) || part->shape != sizesOf(operand))
      return std::nullopt;
    found.parts.push_back(*part);
  }
  return found;
}

const char *Rearrangement::locate(Value source, ArrayRef<Bytes> arguments) {
  if (auto argument = dyn_cast<BlockArgument>(source))
    return arguments[argument.getArgNumber()]->getBufferStart();
  if (DenseElementsAttr dense = matchDense(source)) {
    if (dense.isSplat())
      dense = dense.resizeSplat(dense.getType().clone({1}));
    return held.emplace_back(valueOrThrow(readConstant(dense)))
        ->getBufferStart();
  }
  auto joined = allocateWeights(byteSize(source.getType()).getOffset());
  char *next = joined->getBufferStart();
  for (const View &part : parts) {
    StridedCopy copy = copyOf(part, arguments, next, sizesOf(source));
    copy.run();
    StridedCopy::Axis axis =
        copy.axes[source.getDefiningOp<ConcatOp>().getAxis()];
    next += axis.size * axis.toStride;
  }
  return held.emplace_back(std::move(joined))->getBufferStart();
}

StridedCopy Rearrangement::copyOf(const View &view, ArrayRef<Bytes> arguments,
                                  char *to, ArrayRef<int64_t> toShape) {
  int64_t width = byteWidth(Tensor(view.source).elementType());
  StridedCopy copy{locate(view.source, arguments) + view.offset * width, to,
                   width};
  for (auto [size, fromStride, toStride] :
       llvm::zip_equal(view.shape, view.strides, computeStrides(toShape)))
    copy.axes.push_back({size, fromStride * width, toStride * width});
  return copy;
}

StridedCopy Rearrangement::prepare(ArrayRef<Bytes> arguments, char *result) {
  return copyOf(whole, arguments, result, whole.shape);
}

} // namespace oc
