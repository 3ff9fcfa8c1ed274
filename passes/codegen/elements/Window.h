// Where the taps of a convolution or a pooling lie in its input.

#pragma once

#include "dialects/nn/Ops.h"
#include "passes/codegen/builder/IndexSpace.h"

namespace oc::codegen {

/// All indices here have spatial axes only, and may lack the last of them.
class Window {
public:
  explicit Window(nn::ConvOp conv);
  explicit Window(nn::PoolOp pool);

  /// The position in the input of `tap`, for the result at `position`.
  Index source(ArrayRef<Dim> position, ArrayRef<Dim> tap) const;
  /// True if some tap may lie outside the input.
  bool isPadded() const;
  /// Generates the test whether `source` is inside the input, or gives null if
  /// it must be.
  Lanes contains(IndexSpace &space, ArrayRef<Dim> source) const;

  Shape taps, inputSizes;
  ArrayRef<int64_t> strides, dilations;
  ArrayRef<Dim> pads;

private:
  template <typename Op>
  Window(Op op, Shape taps);

  SmallVector<size_t> paddedAxes;
};

/// `index` without its batch and channel axes.
inline ArrayRef<Dim> spatialPart(ArrayRef<Dim> index) {
  return index.drop_front().drop_back();
}

} // namespace oc::codegen
