// Small tables of f32 that stay in registers, where each lane looks up an
// element of its own.

#pragma once

#include "passes/codegen/builder/Lanes.h"

namespace oc::codegen {

/// The element of `table` for each lane, by as many low bits of `positions` as
/// it takes. The number of its vectors is a power of two.
Lanes permute(ArrayRef<Lanes> table, Lanes positions);

/// The longest table in which one instruction finds an element for each lane of
/// `x`, or 0.
int64_t quickTableLength(Lanes x);
/// `permute` for a table of constants.
Lanes lookUp(ArrayRef<float> table, Lanes positions);

} // namespace oc::codegen
