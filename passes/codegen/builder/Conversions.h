// The forms of an element, and conversions between element types.
//
// An `nn` element type has a form in memory and one in registers. They differ
// for booleans (a byte; `i1`) and the half floats (their bits; `f32`).

#pragma once

#include "passes/codegen/builder/Lanes.h"

namespace oc::codegen {

Type storageType(Type element);
Lanes fromStorage(Lanes stored, Type element);
/// Rounds `x` if `element` is narrower than it.
Lanes toStorage(Lanes x, Type element);

/// The value of type `element` that is nearest to `x`, which is as it computes.
Lanes roundTo(Lanes x, Type element);
/// `nn.cast`.
Lanes castTo(Lanes x, Type element);

/// `nn.bitcast`.
Lanes reinterpret(Lanes x, Type from, Type to);

Lanes toIndex(Lanes integer);
/// An index as an integer or boolean of the `nn` element type `element`.
Lanes fromIndex(Lanes index, Type element);

} // namespace oc::codegen
