// What the cost models take a dynamic size to be.

#pragma once

#include "dialects/nn/Tensor.h"

#include <map>

namespace oc {

/// Records what `--typical-dim` says. Fails, with an error, if no input of the
/// model has a dynamic size of one of those names.
LogicalResult setTypicalSizes(ModuleOp module,
                              const std::map<std::string, int64_t> &sizes);

/// `size` with those values for its symbols, as the module around `x` has them.
nn::Dim withTypicalSizes(Value x, const nn::Dim &size);

/// The same, with `guess` for the other symbols.
inline int64_t estimate(Value x, const nn::Dim &size, int64_t guess) {
  return withTypicalSizes(x, size).estimate(guess);
}

/// Guessing at dynamic sizes may cost time, but never a result.
int64_t typicalElements(nn::Tensor x);

} // namespace oc
