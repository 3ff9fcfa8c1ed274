// Functions that are composed of the dialect's, and keep their accuracy near 0.

#pragma once

#include "frontend/Builder.h"

namespace oc::frontend {

/// log(1 + x)
Tensor logOfOnePlus(Builder &b, Tensor x);
/// exp(x) - 1
Tensor expMinusOne(Builder &b, Tensor x);

} // namespace oc::frontend
