// Products of bf16, two to a 32-bit word.

#pragma once

#include "passes/codegen/builder/Lanes.h"

namespace oc::codegen {

/// The two halves of each word, as f32.
SmallVector<Lanes, 2> splitHalves(Lanes words);

/// The f32 `sum` plus the two products of each word in `left` and `right`.
/// Where the target has no `halfDot`, `right` must be split.
Lanes addHalfProducts(Lanes left, ArrayRef<Lanes> right, Lanes sum);

} // namespace oc::codegen
