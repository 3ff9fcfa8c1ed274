// The convolution that several operators share.

#pragma once

#include "frontend/Node.h"

namespace oc::frontend {

/// Convolves channels-first data as the node's attributes say. `bias` may be
/// null.
Tensor convolve(Node &node, Builder &b, Tensor x, Tensor filter, Tensor bias);

} // namespace oc::frontend
