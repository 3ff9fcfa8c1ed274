// The quantization that several operators share.

#pragma once

#include "frontend/Builder.h"

namespace oc::frontend {

/// `x` as `ui8` over its own range, with the scale and the zero point.
std::array<Tensor, 3> quantizeDynamically(Builder &b, Tensor x);

} // namespace oc::frontend
