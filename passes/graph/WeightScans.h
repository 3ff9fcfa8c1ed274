// Looks through large weights for rare values, a vector at a time.

#pragma once

#include "dialects/nn/Ops.h"

namespace oc {

/// `floats` are the bytes of elements of that `type`.
bool hasDenormals(StringRef floats, FloatType type);

/// False if the constant has an infinity or a NaN, or cannot be read.
bool isFinite(nn::ConstantOp constant);

} // namespace oc
