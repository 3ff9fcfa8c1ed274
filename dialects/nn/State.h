// The tensors that a context keeps from call to call.
//
// They are the last arguments of the model's function, and their next values
// are its last results, in the same order. Each such argument has an attribute:
//
//   nn.state = {appends = 2, batch = 0, sizes = [[0, 0], "fixed", "grows"]}

#pragma once

#include "dialects/nn/Tensor.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <set>

namespace oc::nn {

/// Its axes are numbered as the model declares them.
struct State {
  /// What an axis has when the state begins: the size of an input's axis, its
  /// fixed size, nothing, or a size that the program must give.
  struct Size {
    static constexpr int64_t fixed = -1, grows = -2, open = -3;
    int64_t input, axis = 0;
  };
  static constexpr int64_t noAxis = -1, unknownAxis = -2;
  static constexpr StringLiteral attrName = "nn.state";

  /// Gives nothing for an attribute that is not of the form above.
  static std::optional<State> fromAttribute(Attribute attribute);
  Attribute toAttribute(MLIRContext *context) const;

  /// Which axis each one of the argument and of the result is.
  Axes storedOrder() const;

  SmallVector<Size, 4> sizes;
  /// This may also be `unknownAxis`.
  int64_t batchAxis = noAxis;
  /// If the model only appends to an axis, the function has that one first.
  int64_t appendedAxis = noAxis;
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

private:
  std::set<Dim, DimOrder> conditions;
};

} // namespace oc::nn
