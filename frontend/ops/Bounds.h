// Checks that the integers of an attribute or a tensor are in their range.

#pragma once

#include "frontend/graph/Node.h"

namespace oc::frontend {

/// An attribute that must be from `low` to `high`, both included.
int64_t integerIn(Node &node, StringRef name, int64_t low, int64_t high,
                  std::optional<int64_t> fallback = {});

/// Refuses the node if that attribute is positive.
void refuseFlag(Node &node, StringRef name);

/// Requires that all of `x` is in `[first, end)`, and returns it as `i64`.
/// Neither bound is negative. `what` names `x` in the message.
Tensor requireWithin(GraphBuilder &b, Tensor x, const Dim &first,
                     const Dim &end, StringRef what);
inline Tensor requireBelow(GraphBuilder &b, Tensor x, const Dim &end,
                           StringRef what) {
  return requireWithin(b, x, 0, end, what);
}

} // namespace oc::frontend
