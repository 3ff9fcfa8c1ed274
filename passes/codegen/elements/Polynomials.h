// Evaluates polynomials, and fits them. Coefficients are in ascending order.

#pragma once

#include "passes/codegen/builder/Lanes.h"

namespace oc::codegen {

Lanes polynomial(Lanes x, ArrayRef<double> coefficients);
/// The same with half the latency, and a little more rounding error.
Lanes pairedPolynomial(Lanes x, ArrayRef<double> coefficients);

/// The polynomial that agrees with `f` at Chebyshev's points in
/// `[-radius, radius]`, which is nearly the best one there.
SmallVector<double> fitPolynomial(function_ref<double(double)> f, double radius,
                                  int degree);

} // namespace oc::codegen
