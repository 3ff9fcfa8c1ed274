// Functions that are composed of the dialect's, and keep their accuracy near 0.

#pragma once

#include "frontend/builder/GraphBuilder.h"

namespace oc::frontend {

/// log(1 + x)
Tensor logOfOnePlus(GraphBuilder &b, Tensor x);
/// exp(x) - 1
Tensor expMinusOne(GraphBuilder &b, Tensor x);
/// log(sum(exp(x - peak))) over `axes`, where no element exceeds a finite peak.
Tensor logSumExpBelow(GraphBuilder &b, Tensor x, Tensor peak,
                      ArrayRef<int64_t> axes);

} // namespace oc::frontend
