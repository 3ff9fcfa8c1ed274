// Casts between all element types, among them those that the dialect only
// stores: the floats of 8, 6 and 4 bits, and the integers of 4 and 2.

#pragma once

#include "frontend/builder/GraphBuilder.h"

namespace oc::frontend {

/// How a value becomes a small float. These are attributes of Cast.
struct Narrowing {
  bool saturates = true;
  /// Only for `f8E8M0FNU`: "up", "down" or "nearest".
  StringRef rounding = "up";
  /// Whether an infinity saturates in the types that end in UZ, or is NaN.
  bool saturatesInfinity = true;
};

Tensor convertType(GraphBuilder &b, Tensor x, Type type,
                   Narrowing narrowing = {});

/// Clamps `x` to the values of the integer `type`, and then converts it.
Tensor saturateTo(GraphBuilder &b, Tensor x, Type type);

/// The values of a tensor of codes, as `f32`, `i8` or `ui8`. Other tensors
/// stay.
Tensor decode(GraphBuilder &b, Tensor x);

} // namespace oc::frontend
