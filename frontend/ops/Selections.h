// Sorting and selecting, for the operators that route rows by their data.

#pragma once

#include "frontend/builder/GraphBuilder.h"

namespace oc::frontend {

/// Integers in the order of `x`, where both zeros are equal and NaN is largest.
/// That of a float is its magnitude's bits, with its sign.
Tensor sortKeys(GraphBuilder &b, Tensor x);

/// The positions of the first `count` elements in each row of a matrix, once it
/// is sorted. Equal elements keep their order. `needed` may say how many of
/// each row's positions will be used.
Tensor sortedPositions(GraphBuilder &b, Tensor rows, const Dim &count,
                       bool descending, Tensor needed = {});

/// Where a vector of booleans is true.
Tensor truePositions(GraphBuilder &b, Tensor flags);

/// Each axis's coordinate for row-major `offsets` into `shape`, on a new axis.
Tensor coordinatesOf(GraphBuilder &b, Tensor offsets, ArrayRef<Dim> shape,
                     int64_t axis);

/// The elements at `positions` in each row of a matrix.
Tensor gatherInRows(GraphBuilder &b, Tensor rows, Tensor positions);

/// `choices` is a vector of `i64` that are not negative. For each `group` that
/// it has, from the lowest, `update` gets the `places` that hold it and gives
/// the next state. The others cost nothing.
Tensor forEachGroup(
    GraphBuilder &b, Tensor choices, Tensor state,
    function_ref<Tensor(Tensor state, const Dim &group, Tensor places)> update);

/// Where the first flag along `axis` is set, or else its far end. The axis
/// stays, with size 1.
Tensor firstPositions(GraphBuilder &b, Tensor flags, int64_t axis,
                      bool fromEnd = false);

} // namespace oc::frontend
