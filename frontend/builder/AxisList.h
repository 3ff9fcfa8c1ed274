// Lists of axes, which a model may give only in a call. Everything here folds
// to plain numbers for axes that are constant.

#pragma once

#include "frontend/builder/GraphBuilder.h"

namespace oc::frontend {

class AxisList {
public:
  /// Counts each of `given` from the front, and requires that it is an axis of
  /// `rank`. Only `choose` and `insertInto` refuse one that repeats.
  AxisList(GraphBuilder &b, ArrayRef<Dim> given, int64_t rank);
  static AxisList first(GraphBuilder &b, int64_t count, int64_t rank) {
    return {b, llvm::to_vector_of<Dim>(axisRange(0, count)), rank};
  }

  size_t size() const { return axes.size(); }
  bool empty() const { return axes.empty(); }
  /// 1 if `axis` is in the list, else 0.
  Dim contains(int64_t axis) const;
  /// The one of `values` that goes with `axis` in the list, or else `fallback`.
  Dim choose(int64_t axis, ArrayRef<Dim> values, const Dim &fallback) const;
  /// `shape` without these axes.
  Shape dropFrom(ArrayRef<Dim> shape) const;
  /// `shape` with a size of 1 at each of these axes of the result.
  Shape insertInto(ArrayRef<Dim> shape) const;
  /// For a list of one: the elements before that axis, on it, and after it.
  Shape around(ArrayRef<Dim> shape) const;

private:
  /// How many of the axes are below `axis`.
  Dim countBelow(int64_t axis) const;

  GraphBuilder *b;
  Shape axes;
};

/// The same checks for axes that are attributes, of which none may repeat.
Axes normalizeAxes(ArrayRef<int64_t> axes, int64_t rank);

} // namespace oc::frontend
