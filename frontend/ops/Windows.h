// What convolutions and poolings share. ONNX has channels first and the dialect
// has them last; the transposes between neighbouring layers cancel later.

#pragma once

#include "frontend/graph/Node.h"

namespace oc::frontend {

inline Tensor channelsLast(GraphBuilder &b, Tensor x) {
  return b.moveAxis(x, 1, x.rank() - 1);
}
inline Tensor channelsFirst(GraphBuilder &b, Tensor x) {
  return b.moveAxis(x, x.rank() - 1, 1);
}

/// The sizes after the batch and the channels, of which there must be some.
Shape spatialShape(GraphBuilder &b, Tensor x);

/// An attribute with `count` entries, each at least `least`, its default.
Axes perAxis(Node &node, StringRef name, size_t count, int64_t least);

/// The node's `auto_pad`, which is "NOTSET" if that is absent or empty.
StringRef paddingMode(Node &node);

/// Where a window is placed along each spatial axis.
struct Placement {
  /// As the node's attributes say. Those of a pool include `ceil_mode`.
  Placement(Node &node, GraphBuilder &b, ArrayRef<Dim> sizes,
            ArrayRef<Dim> window, bool isPool = false);

  /// The type of a channels-last result.
  RankedTensorType resultType(const Dim &batch, const Dim &channels,
                              Type element) const {
    return nn::tensorType(nn::join(nn::join(batch, counts), channels), element);
  }
  /// The position on `axis` of each tap of each window, in a shape that
  /// broadcasts onto `[window..., counts...]`.
  Tensor tapPositions(GraphBuilder &b, int64_t axis) const;

  Shape window;
  Axes strides, dilations;
  /// A pool's pads may be negative.
  Shape leadingPads, trailingPads;
  Shape counts;
  /// True if nothing asks for padding. A pool's only window may still overhang.
  bool isUnpadded = false;
};

/// Convolves channels-first data as the node's attributes say. `bias` may be
/// null.
Tensor convolve(Node &node, GraphBuilder &b, Tensor x, Tensor filter,
                Tensor bias);

} // namespace oc::frontend
