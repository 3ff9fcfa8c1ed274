// Symbolic positions in row-major tensors.

#pragma once

#include "dialects/symbolic/Dim.h"

namespace oc::nn {

/// One expression for each axis of a tensor.
using Index = Shape;

/// The offset in elements of `index` in a tensor of `shape`.
Dim linearize(ArrayRef<Dim> index, ArrayRef<Dim> shape);

/// The inverse of `linearize`. Linearizing the result gives back `offset`
/// itself, with no division left in it.
Index delinearize(Dim offset, ArrayRef<Dim> shape);

/// Where the element at `index` of shape `from` is after a reshape to `to`.
Index reshapeIndex(ArrayRef<Dim> index, ArrayRef<Dim> from, ArrayRef<Dim> to);

/// A reshape followed by a transpose.
struct Rearrangement {
  Shape shape;
  SmallVector<int64_t> order;
};

/// The rearrangement that equals transposing shape `from` by `order` and then
/// reshaping it to `to`. There is one if all axes that merge were adjacent.
std::optional<Rearrangement>
reshapeFirst(ArrayRef<Dim> from, ArrayRef<int64_t> order, ArrayRef<Dim> to);

/// `front` followed by `back`.
Shape join(ArrayRef<Dim> front, ArrayRef<Dim> back);

} // namespace oc::nn
