#include "frontend/builder/AxisList.h"

#include "frontend/file/TensorDecoding.h"

namespace oc::frontend {

using nn::isEqual;
using nn::isLess;

AxisList::AxisList(GraphBuilder &builder, ArrayRef<Dim> given, int64_t rank)
    : b(&builder) {
  // The formulas below grow with a power of the rank.
  checkShape(Shape(rank, 1));
  for (const Dim &axis : given) {
    b->require(isLess(axis, rank) * isLess(-rank - 1, axis),
               "axis {} is outside a shape of rank {}", {axis, Dim(rank)});
    axes.push_back(nn::mod(axis, std::max<int64_t>(rank, 1)));
  }
}

static void requireDistinct(GraphBuilder &b, ArrayRef<Dim> axes) {
  for (auto [number, axis] : llvm::enumerate(axes))
    for (const Dim &earlier : axes.take_front(number))
      b.require(1 - isEqual(earlier, axis), "axis {} is named twice", {axis});
}

/// The last of `values` that goes with `axis` in `axes`, or else `chosen`.
static Dim lookUpAxis(GraphBuilder &b, int64_t axis, ArrayRef<Dim> axes,
                      ArrayRef<Dim> values, Dim chosen) {
  for (auto [own, value] : llvm::zip_equal(axes, values))
    chosen = own.isConstant()
                 ? (own == axis ? value : chosen)
                 : b.shorten(nn::choose(isEqual(own, axis), value, chosen));
  return chosen;
}

Dim AxisList::choose(int64_t axis, ArrayRef<Dim> values,
                     const Dim &fallback) const {
  requireDistinct(*b, axes);
  return lookUpAxis(*b, axis, axes, values, fallback);
}

/// A list that is only asked this stands for a set, so an axis may repeat.
Dim AxisList::contains(int64_t axis) const {
  return isLess(0, lookUpAxis(*b, axis, axes, Shape(axes.size(), 1), 0));
}

Dim AxisList::countBelow(int64_t axis) const {
  Dim count;
  for (const Dim &own : axes)
    count += isLess(own, axis);
  return b->shorten(count);
}

Shape AxisList::dropFrom(ArrayRef<Dim> shape) const {
  // An axis that repeats only in a call would change the rank.
  AxisList set = *this;
  set.axes.clear();
  for (const Dim &axis : axes)
    if (!llvm::is_contained(set.axes, axis))
      set.axes.push_back(axis);
  if (set.size() > shape.size())
    refuse("{0} axes are named for a shape of rank {1}", set.size(),
           shape.size());
  requireDistinct(*b, set.axes);
  Shape result(shape.size() - set.size(), 0);
  for (int64_t axis : axisRange(0, std::ssize(shape)))
    for (int64_t target : axisRange(0, std::ssize(result)))
      result[target] += (1 - set.contains(axis)) *
                        isEqual(axis - set.countBelow(axis), target) *
                        shape[axis];
  for (Dim &size : result)
    size = b->abbreviate(size);
  return result;
}

Shape AxisList::insertInto(ArrayRef<Dim> shape) const {
  requireDistinct(*b, axes);
  Shape result;
  for (int64_t axis : axisRange(0, std::ssize(shape) + std::ssize(axes))) {
    Dim size;
    for (int64_t source : axisRange(0, std::ssize(shape)))
      size += isEqual(axis - countBelow(axis), source) * shape[source];
    result.push_back(b->abbreviate(nn::choose(contains(axis), 1, size)));
  }
  return result;
}

Shape AxisList::around(ArrayRef<Dim> shape) const {
  Shape result(3, 0);
  for (int64_t axis : axisRange(0, std::ssize(shape))) {
    Dim sizes[] = {nn::product(shape.take_front(axis)), shape[axis],
                   nn::product(shape.drop_front(axis + 1))};
    for (auto [total, size] : llvm::zip(result, sizes))
      total += isEqual(axes.front(), axis) * size;
  }
  for (Dim &size : result)
    size = b->abbreviate(size);
  return result;
}

Axes normalizeAxes(ArrayRef<int64_t> axes, int64_t rank) {
  Axes normalized;
  for (int64_t axis : axes) {
    if (axis < -rank || axis >= rank)
      refuse("axis {0} is outside a shape of rank {1}", axis, rank);
    if (llvm::is_contained(normalized, (axis + rank) % rank))
      refuse("axis {0} is named twice", axis);
    normalized.push_back((axis + rank) % rank);
  }
  return normalized;
}

} // namespace oc::frontend
