// Builds upstream ops on tensors whose shapes are still known as expressions.
//
// Scalars and sizes are computed by the code generator's `Lanes` and
// `IndexSpace`, which with one lane make only `arith`, `math` and `scf` ops.

#pragma once

#include "dialects/nn/Tensor.h"
#include "passes/codegen/builder/IndexSpace.h"

namespace oc::exporting {

using codegen::Lanes;
using nn::Dim;
using nn::Index;
using nn::Shape;

/// Integers lose their signedness, and the small types become bytes.
Type exportedElement(Type element);
/// A size is dynamic unless its expression is a constant.
RankedTensorType exportedType(ArrayRef<Dim> shape, Type element);
RankedTensorType exportedType(Type tensorType);

/// An exported tensor, with what its type no longer says.
struct Array {
  Value value;
  Shape shape;
  /// The element type in the `nn` dialect.
  Type element;

  size_t rank() const { return shape.size(); }
  /// True if it never has elements.
  bool isEmpty() const { return nn::product(shape) == 0; }
};

/// An input of a `linalg.generic`, and its position in terms of the loops.
struct Access {
  Array array;
  SmallVector<AffineExpr> index;
};

class LinalgBuilder {
public:
  /// Appends to the body of `function`.
  explicit LinalgBuilder(func::FuncOp function);

  /// What stands for a tensor of the `nn` function.
  Array get(nn::Tensor tensor) const;
  void set(nn::Tensor tensor, Value value) { values[tensor] = value; }

  /// `dim` as a value of type `index`.
  Value evaluate(const Dim &dim) { return space.evaluate(dim).value(); }
  /// Attributes for the constants, and values for the rest.
  SmallVector<OpFoldResult> evaluateMixed(ArrayRef<Dim> dims);
  /// A symbol for a size or position that has been computed.
  Dim name(Lanes size) { return space.name(size, nn::maxAxisSize); }
  /// The counters of `count` loops of a `linalg.generic`, from `first` on.
  SmallVector<AffineExpr> counters(size_t count, size_t first = 0);

  /// An element in the type that it is computed in, and back.
  Lanes decode(Value stored, Type element);
  Value encode(Lanes x, Type element);

  /// The element at `index` as it is stored. `read` also decodes it.
  Value extract(const Array &array, ArrayRef<Dim> index);
  Lanes read(const Array &array, ArrayRef<Dim> index) {
    return decode(extract(array, index), array.element);
  }
  /// These two give the updated tensor.
  Value insert(Value element, Value tensor, ArrayRef<Dim> index);
  Value insertSlice(const Array &part, Value tensor, ArrayRef<Dim> offsets);

  /// A tensor whose elements are not defined.
  Array empty(ArrayRef<Dim> shape, Type element);
  Array emptyLike(nn::Tensor tensor) {
    return empty(tensor.shape(), tensor.elementType());
  }
  /// A tensor with `stored` at each index.
  Array full(ArrayRef<Dim> shape, Type element, Value stored);
  /// Bufferization keeps the result in the memory of `destination`.
  Value copyInto(Value source, Value destination);
  /// `array` in memory of its own, which may be overwritten.
  Array copy(const Array &array);

  /// A `linalg.generic` with a loop for each axis of `init`, and then
  /// `reductions` more. `body` gets an element of each input and of `init`, and
  /// gives the result's, all as they are stored. If an input never has
  /// elements, no op is built and the result is `init`.
  Array generic(const Array &init, ArrayRef<Access> inputs, size_t reductions,
                function_ref<Value(ValueRange)> body);
  /// The tensor that stores `body(index)` at each index.
  Array generate(ArrayRef<Dim> shape, Type element,
                 function_ref<Value(const Index &)> body);

  codegen::FunctionBuilder code;
  codegen::IndexSpace space;

private:
  SmallVector<Value> evaluateAll(ArrayRef<Dim> dims);

  DenseMap<Value, Value> values;
};

} // namespace oc::exporting
