// The contents of constant tensors, wherever they are kept, and the evaluation
// of ops that depend on constants alone.

#pragma once

#include "dialects/nn/Tensor.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

namespace oc::nn {

using Bytes = std::unique_ptr<llvm::MemoryBuffer>;

/// A constant of at most this many bytes is written out in the IR.
constexpr size_t maxInlineBytes = 1024;
/// Room for the parameters of a normalization, but not for a layer's weights.
constexpr int64_t smallConstantBytes = 64 << 10;

/// Makes a constant from row-major elements, one byte to a boolean.
TypedAttr makeConstant(RankedTensorType type, Bytes elements);

/// A constant whose elements all equal `value`, rounded to the element type.
/// An integer is truncated, and saturates.
DenseElementsAttr makeUniform(RankedTensorType type, double value);

/// The row-major elements of a constant, one byte to a boolean. The result may
/// refer to memory that the context owns. Fails if a blob cannot be read.
llvm::Expected<Bytes> readConstant(TypedAttr constant);

/// The value of `tensor` if it is a small or uniform constant, else null.
DenseElementsAttr matchDense(Value tensor);

/// The value of every element, if `tensor` is a view of a uniform constant.
std::optional<double> matchUniform(Value tensor);

/// The values in a block that can be computed at compile time, with work that
/// is in proportion to the weights that they come from.
class ConstantValues {
public:
  ConstantValues() = default;
  explicit ConstantValues(Block &block);

  /// Takes note of `op`, whose operands' ops must have been added.
  void add(Operation *op);
  bool contains(Value value) const;

private:
  /// For each, the stored elements of the largest constant behind it.
  DenseMap<Value, int64_t> values;
};

constexpr StringLiteral evaluatedFunctionName = "constants";

/// Computes `values`, all of them `ConstantValues`, by handing the
/// ops behind them to the dialect's evaluator as one function of that name.
FailureOr<SmallVector<TypedAttr>> evaluateConstants(ArrayRef<Value> values);

} // namespace oc::nn
