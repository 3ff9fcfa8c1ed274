// Transcendental functions. For f32 they are vector code, right for all special
// values and within the bounds in `docs/numerics.md`. For f64 they call libm.

#pragma once

#include "passes/codegen/Number.h"

namespace oc::codegen {

Number exp(Number x);
/// A quicker `exp` for `x <= 0`. In f32 it gives 0 below about 2^-110, so that
/// its products with ordinary numbers are not denormal, which is slow.
Number expOfNonPositive(Number x);
Number log(Number x);
/// These two call libm for an f32 beyond a million.
Number sin(Number x);
Number cos(Number x);
Number atan(Number x);
Number sigmoid(Number x);
Number tanh(Number x);
Number erf(Number x);
Number gelu(Number x);
Number pow(Number base, Number exponent);

/// Rounds an f32 below 2^22 in magnitude to the nearest `i32`, ties to even.
Number roundToInteger(Number x);

} // namespace oc::codegen
