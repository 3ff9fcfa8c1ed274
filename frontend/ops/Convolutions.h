// What the kinds of convolution share.

#pragma once

#include "frontend/graph/Node.h"

namespace oc::frontend {

/// Checks the filter against `kernel_shape`, and gives its window.
Shape windowOf(Node &node, GraphBuilder &b, Tensor &filter);

/// Requires that the first axis of `filter` has whole groups, and that `x` has
/// `channels`, which is called once the ranks are known to be right.
int64_t readGroups(Node &node, GraphBuilder &b, Tensor &x, Tensor filter,
                   function_ref<Dim(int64_t groups)> channels);

/// ConvTranspose, with `pads` in place of that attribute unless it is empty.
/// `bias` may be null.
Tensor convolveTransposed(Node &node, GraphBuilder &b, Tensor x, Tensor filter,
                          Tensor bias, ArrayRef<Dim> pads = {});

} // namespace oc::frontend
