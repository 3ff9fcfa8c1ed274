// The tensors that a context keeps from call to call.
//
// They are the last arguments of the model's function, and their next values
// are its last results, in the same order. Each such argument has an attribute:
//
//   nn.state = {batch = 0, sizes = [[0, 0], 3, "grows", 64],
//               appends = 2, lengths = #nn.dims<past, past + new>}

#pragma once

#include "dialects/nn/Tensor.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <set>

namespace oc::nn {

struct State {
  /// What an axis has when the state begins.
  struct Size {
    /// One that `grows` starts at 0, and counts as the state's length. So does
    /// an `empty` one start, but the first call gives it a size that it keeps.
    /// The program must give an `open` one.
    static constexpr int64_t fixed = -1, grows = -2, open = -3, empty = -4;
    /// The input that has the size, or one of those values.
    int64_t input;
    /// That input's axis, or the fixed size.
    int64_t value = 0;
  };
  static constexpr int64_t noAxis = -1, unknownAxis = -2;
  static constexpr StringLiteral attrName = "nn.state";

  /// Gives nothing for an attribute that is not of the form above.
  static std::optional<State> fromAttribute(Attribute attribute);
  Attribute toAttribute(MLIRContext *context) const;

  bool isAppended() const { return appendedAxis != noAxis; }

  SmallVector<Size, 4> sizes;
  /// This may also be `unknownAxis`.
  int64_t batchAxis = noAxis;
  /// If the model only appends to an axis, the argument and the result have
  /// spare rows there. Their first `length` and `nextLength` are the state.
  int64_t appendedAxis = noAxis;
  Dim length, nextLength;
  /// The fresh rows come after all of those, and not at a start of the model's.
  bool keepsRows = false;
};

/// Reports an error for states that do not fit the function.
FailureOr<SmallVector<State, 0>> readStates(func::FuncOp model);

/// The sizes that the model's own checks require to be equal.
class CheckedSizes {
public:
  explicit CheckedSizes(Block &body);
  bool areEqual(const Dim &a, const Dim &b) const {
    return a == b || conditions.contains(isEqual(a, b));
  }
  /// The number that `size` must be, if there is one.
  std::optional<int64_t> findConstant(const Dim &size) const;

private:
  std::set<Dim, DimOrder> conditions;
};

} // namespace oc::nn
