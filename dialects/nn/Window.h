// Where the taps of a convolution or a pooling lie in its input.

#pragma once

#include "dialects/nn/Ops.h"
#include "dialects/symbolic/Indexing.h"

namespace oc::nn {

/// All indices here have spatial axes only, and may lack the last of them.
class Window {
public:
  explicit Window(ConvOp conv);
  explicit Window(PoolOp pool);

  /// The position in the input of `tap`, for the result at `position`.
  Index source(ArrayRef<Dim> position, ArrayRef<Dim> tap) const;
  /// True if some tap may lie outside the input.
  bool isPadded() const;

  Shape taps, inputSizes;
  ArrayRef<int64_t> strides, dilations;
  ArrayRef<Dim> pads;
  /// The axes on which a tap may lie outside the input, in order.
  SmallVector<size_t> paddedAxes;

private:
  template <typename Op>
  Window(Op op, Shape taps);
};

/// `index` without its batch and channel axes.
inline ArrayRef<Dim> spatialPart(ArrayRef<Dim> index) {
  return index.drop_front().drop_back();
}

} // namespace oc::nn
