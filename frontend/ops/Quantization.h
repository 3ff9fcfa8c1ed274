// The quantization that several operators share.

#pragma once

#include "frontend/builder/GraphBuilder.h"

namespace oc::frontend {

/// Repeats each of `parameters` for a `block` of the `size` positions on
/// `axis`.
Tensor spreadBlocks(GraphBuilder &b, Tensor parameters, int64_t axis,
                    int64_t block, const Dim &size);

/// Quantizes all of `x` with a scale and a zero point of rank 0.
Tensor quantizeWhole(GraphBuilder &b, Tensor x, Tensor scale, Tensor zero);

/// `x` as `ui8` over its own range, with the scale and the zero point.
std::array<Tensor, 3> quantizeDynamically(GraphBuilder &b, Tensor x);

} // namespace oc::frontend
