#include "dialects/nn/TensorBuilder.h"

#include "dialects/nn/Constants.h"
#include "dialects/symbolic/Indexing.h"

namespace oc::nn {

Tensor TensorBuilder::finish(Operation *op) {
  SmallVector<Value> folded;
  if (failed(builder.tryFold(op, folded)) || folded.empty())
    return Value(op->getResult(0));
  // A pattern driver already knows of the op, and removes it once it is dead.
  if (!builder.getListener())
    op->erase();
  return folded.front();
}

Tensor TensorBuilder::full(ArrayRef<Dim> shape, Type elementType,
                           double value) {
  return broadcast(constant(makeUniform(tensorType({}, elementType), value)),
                   shape);
}

Tensor TensorBuilder::fullLike(Tensor like, double value) {
  return full(like.shape(), like.elementType(), value);
}

Tensor TensorBuilder::reals(ArrayRef<double> elements, ArrayRef<Dim> shape) {
  return constant(
      DenseElementsAttr::get(tensorType(shape, doubleType()), elements));
}

Tensor TensorBuilder::integers(ArrayRef<Dim> elements, ArrayRef<Dim> shape,
                               Type elementType) {
  RankedTensorType type = tensorType(shape, elementType);
  if (!llvm::all_of(elements, std::mem_fn(&Dim::isConstant)))
    return create<DimOp>(type, dimsAttr(elements));
  auto values = llvm::map_to_vector(elements, [&](const Dim &element) {
    return APInt(elementType.getIntOrFloatBitWidth(), element.getOffset(),
                 /*isSigned=*/true, /*implicitTrunc=*/true);
  });
  return constant(DenseElementsAttr::get(type, values));
}

Tensor TensorBuilder::scalar(const Dim &value, Type elementType) {
  if (isa<FloatType>(elementType) && value.isConstant())
    return full({}, elementType, static_cast<double>(value.getOffset()));
  return cast(integers(value, {}, int64Type()), elementType);
}

Tensor TensorBuilder::iota(const Dim &size) {
  return create<IotaOp>(tensorType(size, int64Type()));
}

Tensor TensorBuilder::cast(Tensor x, Type elementType) {
  return create<CastOp>(tensorType(x.shape(), elementType), x);
}

Tensor TensorBuilder::reshape(Tensor x, ArrayRef<Dim> shape) {
  return create<ReshapeOp>(tensorType(shape, x.elementType()), x);
}

Tensor TensorBuilder::transpose(Tensor x, ArrayRef<int64_t> order) {
  return create<TransposeOp>(x, order);
}

Tensor TensorBuilder::moveAxis(Tensor x, int64_t from, int64_t to) {
  Axes order = axisRange(0, x.rank());
  order.erase(order.begin() + from);
  order.insert(order.begin() + to, from);
  return transpose(x, order);
}

Tensor TensorBuilder::broadcast(Tensor x, ArrayRef<Dim> shape) {
  x = reshape(x, join(Shape(shape.size() - x.rank(), 1), x.shape()));
  return create<BroadcastOp>(tensorType(shape, x.elementType()), x);
}

Tensor TensorBuilder::alongAxis(Tensor vector, int64_t axis, int64_t rank) {
  Shape shape(rank, 1);
  shape[axis] = vector.numElements();
  return reshape(vector, shape);
}

Tensor TensorBuilder::slice(Tensor x, int64_t axis, const Dim &start,
                            const Dim &count, const Dim &step) {
  Shape shape = x.shape(), starts(x.rank(), 0), steps(x.rank(), 1);
  shape[axis] = count;
  starts[axis] = start;
  steps[axis] = step;
  return create<SliceOp>(tensorType(shape, x.elementType()), x,
                         dimsAttr(starts), dimsAttr(steps));
}

Tensor TensorBuilder::concat(ArrayRef<Tensor> parts, int64_t axis) {
  return create<ConcatOp>(llvm::to_vector_of<Value>(parts), axis);
}

Tensor TensorBuilder::pad(Tensor x, int64_t axis, const Dim &before,
                          const Dim &after, Tensor fill) {
  auto margin = [&](const Dim &count) {
    Shape shape = x.shape();
    shape[axis] = count;
    return fill ? broadcast(fill, shape) : full(shape, x.elementType(), 0);
  };
  SmallVector<Tensor> parts;
  if (before != 0)
    parts.push_back(margin(before));
  parts.push_back(x);
  if (after != 0)
    parts.push_back(margin(after));
  return concat(parts, axis);
}

Tensor TensorBuilder::repeatEach(Tensor x, int64_t axis, const Dim &times) {
  Shape merged = x.shape(), split = merged;
  merged[axis] *= times;
  split.insert(split.begin() + axis + 1, 1);
  x = reshape(x, split);
  split[axis + 1] = times;
  return reshape(broadcast(x, split), merged);
}

Tensor TensorBuilder::reduce(Reduction kind, Tensor x, ArrayRef<int64_t> axes) {
  return axes.empty() ? x : create<ReduceOp>(kind, x, axes);
}

Tensor TensorBuilder::mean(Tensor x, ArrayRef<int64_t> axes) {
  Dim count = 1;
  for (int64_t axis : axes)
    count *= x.size(axis);
  // The sum may not fit the type of the elements.
  Type wide = computeType(x.elementType());
  if (auto integer = dyn_cast<IntegerType>(wide))
    wide = IntegerType::get(getContext(), 64, integer.getSignedness());
  Tensor sum = reduce(Reduction::Sum, cast(x, wide), axes);
  return cast(create<DivOp>(sum, broadcast(scalar(count, wide), sum.shape())),
              x.elementType());
}

Tensor TensorBuilder::inverseDeviation(Tensor variance, double epsilon) {
  return create<DivOp>(
      fullLike(variance, 1),
      create<SqrtOp>(create<AddOp>(variance, fullLike(variance, epsilon))));
}

Tensor TensorBuilder::flipSignedness(Tensor bytes) {
  bool isUnsigned = bytes.elementType().isUnsignedInteger();
  Type type = isUnsigned ? builder.getI8Type() : uint8Type();
  double offset = isUnsigned ? -128 : 128;
  if (std::optional<double> uniform = matchUniform(bytes))
    return full(bytes.shape(), type, *uniform + offset);
  if (auto repeated = bytes.getDefiningOp<BroadcastOp>())
    return broadcast(flipSignedness(repeated.getInput()), bytes.shape());
  return create<AddOp>(cast(bytes, type), full(bytes.shape(), type, offset));
}

} // namespace oc::nn
