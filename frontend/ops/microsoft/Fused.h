// The normalization that several of ONNX Runtime's operators have fused in.

#pragma once

#include "frontend/builder/GraphBuilder.h"

namespace oc::frontend {

/// Divides `x` by the root of the mean square along its last axis.
Tensor normalizeByRms(GraphBuilder &b, Tensor x, double epsilon);

} // namespace oc::frontend
