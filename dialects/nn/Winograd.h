// The mathematics of `nn.winograd`, which a filter's transform and the kernel
// must agree on.
//
// A convolution of length 3 with `tile` results is a product of polynomials,
// which is evaluated at `tile + 2` points and interpolated. In order, the
// points are 0, then p and -p for each of `winogradPoints`, then infinity.

#pragma once

#include "dialects/Namespaces.h"

#include <vector>

namespace oc::nn {

/// `tile` is 2 or 4.
ArrayRef<double> winogradPoints(int64_t tile);

/// The row-major `[tile + 2, 3]` matrix that transforms a filter along an axis.
std::vector<double> winogradFilterMatrix(int64_t tile);

} // namespace oc::nn
