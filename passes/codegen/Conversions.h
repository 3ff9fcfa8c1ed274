// The forms of an element, and conversions between element types.
//
// An `nn` element type has a form in memory and one in registers. They differ
// for booleans (a byte; `i1`) and the half floats (their bits; `f32`).

#pragma once

#include "passes/codegen/Number.h"

namespace oc::codegen {

Type storageType(Type element);
Number fromStorage(Number stored, Type element);
/// Rounds `x` if `element` is narrower than it.
Number toStorage(Number x, Type element);

/// The value of type `element` that is nearest to `x`, which is as it computes.
Number roundTo(Number x, Type element);
/// `nn.cast`.
Number castTo(Number x, Type element);

/// `nn.bitcast`.
Number reinterpret(Number x, Type from, Type to);

Number toIndex(Number integer);
/// An index as an integer or boolean of the `nn` element type `element`.
Number fromIndex(Number index, Type element);

} // namespace oc::codegen
