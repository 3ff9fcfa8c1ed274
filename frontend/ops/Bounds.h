// A check that a tensor's integers are in their range.

#pragma once

#include "frontend/Builder.h"

namespace oc::frontend {

/// Requires that all of `x` is in `[0, end)`, and returns it as `i64`. `what`
/// names `x` in the message.
Tensor requireBelow(Builder &b, Tensor x, const Dim &end, StringRef what);

} // namespace oc::frontend
