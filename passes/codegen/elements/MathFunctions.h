// Transcendental functions. They are vector code, right for all special values
// and within the bounds in `docs/numerics.md`. For f64, `atan`, `erf` and
// `pow` call libm.

#pragma once

#include "passes/codegen/builder/Lanes.h"

namespace oc::codegen {

Lanes exp(Lanes x);
/// A quicker `exp` for `x <= 0`. In f32 it gives 0 below about 2^-110, so that
/// its products with ordinary numbers are not denormal, which is slow.
Lanes expOfNonPositive(Lanes x);
Lanes log(Lanes x);
/// These two call libm beyond a million.
Lanes sin(Lanes x);
Lanes cos(Lanes x);
Lanes atan(Lanes x);
/// 1 + exp(-x)
Lanes sigmoidDivisor(Lanes x);
Lanes tanh(Lanes x);
Lanes erf(Lanes x);
Lanes gelu(Lanes x);
Lanes pow(Lanes base, Lanes exponent);

/// Adding this rounds a small f32 to an integer, left in the sum's low bits.
constexpr double roundingBias = 0x1.8p23;
constexpr int64_t roundingBiasBits = 0x4b400000;
/// The same for an f64.
constexpr double wideRoundingBias = 0x1.8p52;
constexpr int64_t wideRoundingBiasBits = 0x4338000000000000;

/// Rounds an f32 below 2^22 in magnitude to the nearest `i32`, ties to even.
Lanes roundToInteger(Lanes x);
/// The same as an f32, whose zero is positive.
Lanes roundToWhole(Lanes x);

} // namespace oc::codegen
