// Reading a picture between its pixels.

#pragma once

#include "frontend/builder/GraphBuilder.h"

namespace oc::frontend {

/// A pixel on one axis, at a whole position that is still a float. It counts
/// only where `isInside`. That and `weight` may be null.
struct Tap {
  Tensor position, weight, isInside;
};
using Taps = SmallVector<Tap, 2>;

Taps linearTaps(GraphBuilder &b, Tensor at);
/// The weight of Keys' cubic filter with coefficient `a`, at a distance that is
/// not negative. NaN stays NaN.
Tensor cubicWeight(GraphBuilder &b, Tensor distance, double a);
Taps zeroOutside(GraphBuilder &b, Taps taps, const Dim &size);

/// Sums the weighted pixels of channels-last `x`, for each choice of a tap from
/// every axis. Positions beyond an edge read that edge. All positions broadcast
/// together with `sample`, and the result has that shape and then the channels.
/// A `kind` of Max takes the largest weighted pixel instead.
Tensor interpolate(GraphBuilder &b, Tensor x, Tensor sample,
                   ArrayRef<Taps> axes,
                   nn::Reduction kind = nn::Reduction::Sum);

} // namespace oc::frontend
