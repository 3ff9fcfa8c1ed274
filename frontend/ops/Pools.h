// The pooling that a quantized operator shares.

#pragma once

#include "frontend/graph/Node.h"

namespace oc::frontend {

/// The means of channels-first `x` in the windows that the node's attributes
/// give. `count_include_pad` counts the padding, and only with `countsOverhang`
/// also what a window covers beyond it.
Tensor averagePool(Node &node, GraphBuilder &b, Tensor x, bool countsOverhang);

} // namespace oc::frontend
