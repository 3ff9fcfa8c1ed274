// Concise construction of `nn` ops, for the importer and the passes.

#pragma once

#include "dialects/nn/Ops.h"

#include "mlir/IR/Builders.h"

namespace oc::nn {

/// Creates ops at one location and folds them as it goes. Its arguments must
/// be valid: checking what a model asks for is the importer's job.
class TensorBuilder {
public:
  TensorBuilder(OpBuilder &builder, Location loc)
      : builder(builder), loc(loc) {}
  virtual ~TensorBuilder() = default;

  template <typename Op, typename... Args>
  Tensor create(Args &&...args) {
    return finish(Op::create(builder, loc, std::forward<Args>(args)...));
  }

  MLIRContext *getContext() const { return builder.getContext(); }
  DimsAttr dimsAttr(ArrayRef<Dim> values) const {
    return DimsAttr::get(getContext(), values);
  }
  Type boolType() const { return builder.getI1Type(); }
  Type uint8Type() const {
    return builder.getIntegerType(8, /*isSigned=*/false);
  }
  Type int32Type() const { return builder.getI32Type(); }
  Type int64Type() const { return builder.getI64Type(); }
  Type floatType() const { return builder.getF32Type(); }
  Type doubleType() const { return builder.getF64Type(); }

  Tensor constant(TypedAttr value) { return create<ConstantOp>(value); }
  virtual Tensor full(ArrayRef<Dim> shape, Type elementType, double value);
  Tensor fullLike(Tensor like, double value);
  /// A tensor of `f64` with these row-major elements.
  Tensor reals(ArrayRef<double> elements, ArrayRef<Dim> shape);
  /// A tensor of `shape` with these row-major elements, of an integer type.
  Tensor integers(ArrayRef<Dim> elements, ArrayRef<Dim> shape,
                  Type elementType);
  /// `value` as a tensor of rank 0.
  Tensor scalar(const Dim &value, Type elementType);
  Tensor iota(const Dim &size);

  Tensor cast(Tensor x, Type elementType);
  Tensor reshape(Tensor x, ArrayRef<Dim> shape);
  Tensor transpose(Tensor x, ArrayRef<int64_t> order);
  Tensor moveAxis(Tensor x, int64_t from, int64_t to);
  /// Repeats `x`, whose axes line up with the last ones of `shape`.
  Tensor broadcast(Tensor x, ArrayRef<Dim> shape);
  /// Reshapes a vector to `rank` axes, so that it lies along `axis`.
  Tensor alongAxis(Tensor vector, int64_t axis, int64_t rank);
  Tensor slice(Tensor x, int64_t axis, const Dim &start, const Dim &count,
               const Dim &step = 1);
  Tensor concat(ArrayRef<Tensor> parts, int64_t axis);
  /// Extends both ends of an axis with the scalar `fill`, or else with zeros.
  Tensor pad(Tensor x, int64_t axis, const Dim &before, const Dim &after,
             Tensor fill = {});
  /// Repeats each element `times` along an axis.
  Tensor repeatEach(Tensor x, int64_t axis, const Dim &times);
  Tensor reduce(Reduction kind, Tensor x, ArrayRef<int64_t> axes);
  Tensor mean(Tensor x, ArrayRef<int64_t> axes);
  /// 1 / sqrt(variance + epsilon)
  Tensor inverseDeviation(Tensor variance, double epsilon);
  /// Turns `i8` into `ui8` or the reverse, keeping the order of the values.
  Tensor flipSignedness(Tensor bytes);

protected:
  /// Receives each new op, and returns the value that stands for it.
  virtual Tensor finish(Operation *op);

  OpBuilder &builder;
  Location loc;
};

} // namespace oc::nn
