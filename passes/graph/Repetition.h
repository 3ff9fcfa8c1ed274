// Finds where a tensor repeats its elements, whichever views spell that.

#pragma once

#include "dialects/nn/Tensor.h"

namespace oc {

/// The longest run of positions on `axis`, whose size is fixed, such that the
/// elements are equal within each such run. The last run may be short.
int64_t findRunLength(nn::Tensor x, int64_t axis);

} // namespace oc
