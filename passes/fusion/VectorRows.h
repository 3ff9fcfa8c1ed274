// Vectors run along the rows of a kernel. These say which ops would break them
// up, so that each lane had to be loaded or stored by itself.

#pragma once

#include "dialects/nn/Ops.h"

namespace oc {

/// True if elements that are adjacent in the view are adjacent in its input.
bool keepsRows(Operation *op);

/// True for a transpose that is quick only in squares. A kernel takes those if
/// all that it reads lies the same way.
bool turnsRows(Operation *op);

/// True if what `op` computes fixes the axis of its operands' vectors.
bool fixesRows(Operation *op);

/// True if neighbours in a row of the result are not evenly spaced in memory.
bool hasUnevenRows(Operation *op);

/// True if vectors along the rows of `sums` would straddle those of `moved`.
bool splitsVectors(nn::Tensor sums, nn::Tensor moved);

/// True if `op` would find its operand for each lane of a normalization by a
/// division, as a group's channels do in pictures of any size.
bool dividesInRows(Operation *anchor, Operation *op);

} // namespace oc
