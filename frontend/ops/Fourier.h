// The discrete Fourier transform, in O(n log n) for every length.

#pragma once

#include "frontend/builder/GraphBuilder.h"

namespace oc::frontend {

/// `imaginary` may be null.
struct Complex {
  Tensor real, imaginary;

  /// Applies `function` to each part.
  Complex map(function_ref<Tensor(Tensor)> function) const {
    return {function(real), imaginary ? function(imaginary) : imaginary};
  }
};

/// The forward transform along axis 1 of `[outer, length, inner]`. Both parts
/// of the result are there.
Complex fourierTransform(GraphBuilder &b, const Complex &x);

} // namespace oc::frontend
