// The small tensor library that converters are written in.

#pragma once

#include "dialects/nn/Constants.h"
#include "dialects/nn/Indexing.h"
#include "dialects/nn/TensorBuilder.h"
#include "frontend/Refusal.h"

#include <map>
#include <set>
#include <variant>

namespace oc::frontend {

using nn::Axes;
using nn::axisRange;
using nn::Dim;
using nn::Shape;
using nn::Tensor;
using nn::toString;

/// Adds to `nn::TensorBuilder` what a model's nodes need: numpy's broadcasting,
/// checks at compile time or else at run time, and folding of shape arithmetic.
class Builder : public nn::TensorBuilder {
public:
  explicit Builder(OpBuilder &builder)
      : TensorBuilder(builder, builder.getUnknownLoc()) {}

  void setLocation(Location location) { loc = location; }

  /// Refuses the model if `condition` is false, and checks it at run time if it
  /// might be. Each `{}` in `format` stands for a size, a shape or a text.
  using Detail = std::variant<Dim, Shape, StringRef>;
  void require(const Dim &condition, StringRef format,
               ArrayRef<Detail> details = {});

  /// Requires that an axis of `x` has `size`, and returns `x` with that very
  /// expression in its type. `what` names `x` in the message.
  Tensor requireSize(Tensor x, int64_t axis, const Dim &size, StringRef what);
  /// The same for a vector.
  Tensor requireLength(Tensor x, const Dim &length, StringRef what);
  /// Requires that `x` has one element, and returns it with rank 0.
  Tensor requireScalar(Tensor x, StringRef what);
  /// Requires that `x` has `shape`, and returns it with that very type.
  Tensor requireShape(Tensor x, ArrayRef<Dim> shape, StringRef what);
  /// Requires that all `indices` are in `[-size, size)`.
  void requireIndices(Tensor indices, const Dim &size);
  static void requireSameType(Tensor a, Tensor b);

  /// The elements of a small integer tensor. Those that do not fold are read at
  /// run time, each into a new symbol.
  Shape readIntegers(Tensor x);
  /// The same for sizes, which must not be negative.
  Shape readShape(Tensor x);
  /// The elements of a small tensor, if they are known at compile time.
  std::optional<SmallVector<double>> readReals(Tensor x);
  /// Gives a size with a long expression a symbol of its own, which keeps the
  /// expressions that are built on it small.
  Dim abbreviate(const Dim &size);
  /// `sizes` as a vector of `i64`.
  Tensor vectorOf(ArrayRef<Dim> sizes);

  /// The shape that both broadcast to.
  Shape broadcastShapes(ArrayRef<Dim> a, ArrayRef<Dim> b);
  /// Requires that `x` broadcasts one way onto `shape`, and does so.
  Tensor broadcastOnto(Tensor x, ArrayRef<Dim> shape, StringRef what);

  /// A tensor, or a number that takes the type of the other operand.
  using Operand = std::variant<Tensor, double>;

  /// Applies a binary pointwise op to operands that broadcast.
  template <typename Op>
  Tensor apply(const Operand &lhs, const Operand &rhs) {
    auto [x, y] = align(lhs, rhs);
    return create<Op>(x, y);
  }
  Tensor add(const Operand &x, const Operand &y) {
    return apply<nn::AddOp>(x, y);
  }
  Tensor sub(const Operand &x, const Operand &y) {
    return apply<nn::SubOp>(x, y);
  }
  Tensor mul(const Operand &x, const Operand &y) {
    return apply<nn::MulOp>(x, y);
  }
  Tensor div(const Operand &x, const Operand &y) {
    return apply<nn::DivOp>(x, y);
  }
  Tensor min(const Operand &x, const Operand &y) {
    return apply<nn::MinOp>(x, y);
  }
  Tensor max(const Operand &x, const Operand &y) {
    return apply<nn::MaxOp>(x, y);
  }
  Tensor less(const Operand &x, const Operand &y) {
    return apply<nn::LessOp>(x, y);
  }
  Tensor select(Tensor condition, const Operand &ifTrue,
                const Operand &ifFalse);

  /// `x` in the type that its arithmetic is done in.
  Tensor widen(Tensor x) { return cast(x, nn::computeType(x.elementType())); }
  /// The element at `position` in a vector, as a tensor of rank 0.
  Tensor element(Tensor vector, int64_t position);
  /// Indexes one axis, without checking `indices`.
  Tensor gather(Tensor x, Tensor indices, int64_t axis);

  using Tensors = SmallVector<Tensor>;
  /// Runs `body` for each step in `[0, count)`. It returns the next state, then
  /// any further tensors. The result is the last state, then each further
  /// tensor's values along a new first axis. Shapes stay the same throughout.
  Tensors repeat(const Dim &count, ArrayRef<Tensor> state,
                 function_ref<Tensors(Dim step, ArrayRef<Tensor> state)> body);

protected:
  Tensor finish(Operation *op) override;

private:
  std::pair<Tensor, Tensor> align(const Operand &lhs, const Operand &rhs);
  std::string newSymbol() { return "v" + std::to_string(boundSymbols++); }
  Dim bind(Tensor scalar);
  /// Runs `build` with new ops going into `block`, whose checks and symbols do
  /// not hold after it.
  void fill(Block &block, function_ref<void()> build);
  DenseElementsAttr evaluate(Tensor x);

  nn::ConstantValues constants;
  DenseMap<Value, DenseElementsAttr> evaluated;
  /// What is known where the next op goes.
  struct Scope {
    std::set<Dim, nn::DimOrder> established;
    std::map<Dim, Dim, nn::DimOrder> abbreviations;
  } scope;
  int64_t boundSymbols = 0;
};

} // namespace oc::frontend
