// The tables of an `nn.forest`, in the compiler's memory.

#pragma once

#include "dialects/nn/Constants.h"
#include "dialects/nn/TensorBuilder.h"

namespace oc::nn {

/// The op's description says what each field means.
struct Forest {
  struct Node {
    int32_t feature, firstBound, endBound;
    std::array<int32_t, 2> children;
  };

  static bool isLeaf(int32_t child) { return child < 0; }
  /// Turns a leaf's number into a child, and back.
  static int32_t flip(int32_t number) { return -1 - number; }
  /// The key of NaN in an input of this element type.
  static int64_t missingKey(Type input) {
    return input.isF64() ? INT64_MAX : INT32_MAX;
  }
  /// What a leaf has for a target on which it has no say.
  static double identity(Reduction kind);

  /// Reports an error unless the op's tables are constants that follow its
  /// rules.
  static FailureOr<Forest> read(ForestOp op);
  /// An op on `input`, whose result has elements of the type `element`.
  Tensor build(TensorBuilder &b, Tensor input, Type element) const;

  ArrayRef<int64_t> boundsOf(const Node &node) const {
    return ArrayRef(bounds).slice(node.firstBound,
                                  node.endBound - node.firstBound);
  }
  ArrayRef<double> valuesOf(int32_t leaf) const {
    return ArrayRef(values).slice(leaf * width, width);
  }

  Reduction kind = Reduction::Sum;
  std::vector<int32_t> roots;
  std::vector<Node> nodes;
  std::vector<int64_t> bounds;
  std::vector<int32_t> starts;
  /// `width` for each leaf.
  std::vector<double> values;
  int64_t width = 1, targets = 1;
};

/// A constant of integers of the type `element`, with one row for each
/// `columns` of `numbers`, or with rank 1.
Tensor makeTable(TensorBuilder &b, ArrayRef<int64_t> numbers, Type element,
                 std::optional<int64_t> columns = {});
/// The same for floats.
Tensor makeTable(TensorBuilder &b, ArrayRef<double> numbers, Type element,
                 int64_t columns);
/// The elements of a constant of `ui8`, `f16`, `f32` or `f64`.
llvm::Expected<std::vector<double>> readFloats(TypedAttr constant);

} // namespace oc::nn
