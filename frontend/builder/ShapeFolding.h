// Computes small integer tensors symbolically, so that the subgraphs with which
// exporters calculate shapes never reach the IR.

#pragma once

#include "dialects/nn/Tensor.h"

namespace oc::frontend {

/// The row-major elements of a small `i1`, `i32` or `i64` tensor, if they are
/// constant or symbolic.
std::optional<nn::Shape> knownElements(nn::Tensor tensor);

/// The elements of `op`'s result, if those of its operands are known and the
/// result is as small. Integer overflow is left to the caller.
std::optional<nn::Shape> foldElements(Operation *op);

} // namespace oc::frontend
