// Which memory an element in a kernel depends on.

#pragma once

#include "dialects/nn/Ops.h"
#include "dialects/symbolic/Indexing.h"

namespace oc {

/// A symbol for the position on each axis of `shape`.
nn::Index anyIndex(ArrayRef<nn::Dim> shape);

/// The expressions that decide where the element of `tensor` at `index` comes
/// from: offsets into the kernel's operands, and positions that are compared or
/// used as values. It does not look inside an anchor.
SmallVector<nn::Dim> findReads(nn::Tensor tensor, ArrayRef<nn::Dim> index);

} // namespace oc
