// ONNX has no atan2, so PyTorch exports one as
//
//   a = Atan(y / x);  Where(x < 0, Where(y > 0, a + pi, a - pi), a)
//
// which is NaN at the origin, where a model's silence or flat picture puts it.

#pragma once

#include "frontend/builder/GraphBuilder.h"

namespace oc::frontend {

/// C's `atan2` if `outer`, the result of a Where, is that expansion. Else null.
Tensor recognizeAtan2(GraphBuilder &b, Tensor outer);

} // namespace oc::frontend
