// Functions that are composed of the dialect's, and keep their accuracy near 0.

#pragma once

#include "frontend/Builder.h"

namespace oc::frontend {

/// log(1 + x)
Tensor logOfOnePlus(Builder &b, Tensor x);
/// exp(x) - 1
Tensor expMinusOne(Builder &b, Tensor x);
/// log(sum(exp(x - peak))) over `axes`, where no element exceeds a finite peak.
Tensor logSumExpBelow(Builder &b, Tensor x, Tensor peak,
                      ArrayRef<int64_t> axes);

} // namespace oc::frontend
