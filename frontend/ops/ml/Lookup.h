// Looking elements up among constant keys, in time that does not depend on how
// many there are. No lookup can fail.

#pragma once

#include "frontend/builder/GraphBuilder.h"

namespace oc::frontend {

/// Which of several equal keys counts.
enum class Precedence : uint8_t { First, Last };

/// For each of `x`, the one of `values` whose key it equals, or else
/// `fallback`. Both zeros are one key, and so are all NaNs. `keys` and `values`
/// are `nn.constant`s of one length, and `fallback` is one with one element.
Tensor lookUp(GraphBuilder &b, Tensor x, Tensor keys, Tensor values,
              Tensor fallback, Precedence precedence);

/// The `i64` position of each of `x` among `keys`, or else `fallback`.
Tensor findPositions(GraphBuilder &b, Tensor x, Tensor keys, int64_t fallback,
                     Precedence precedence);

} // namespace oc::frontend
