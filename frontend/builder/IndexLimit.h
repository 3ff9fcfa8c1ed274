// Proves integers to be in range from how they are computed, as those of an
// ArgMax are, so that using them as indices needs no check in each call.

#pragma once

#include "dialects/nn/Tensor.h"

namespace oc::frontend {

/// A size for which all of `x` is in `[0, size)`, if one is evident.
std::optional<nn::Dim> indexLimit(nn::Tensor x);

} // namespace oc::frontend
