#include "dialects/nn/Window.h"

namespace oc::nn {

template <typename Op>
Window::Window(Op op, Shape windowTaps)
    : taps(std::move(windowTaps)),
      inputSizes(spatialPart(Tensor(op.getInput()).shape())),
      strides(op.getStrides()), dilations(op.getDilations()),
      pads(op.getPads().getValues()) {
  if (op.getUnpadded())
    return;
  Shape counts(spatialPart(Tensor(op.getResult()).shape()));
  for (auto [axis, count] : llvm::enumerate(counts)) {
    Dim last = (count - 1) * strides[axis] + (taps[axis] - 1) * dilations[axis];
    if (pads[axis] != 0 || !provablyAtMost(last + 1, inputSizes[axis]))
      paddedAxes.push_back(axis);
  }
}

Window::Window(ConvOp conv)
    : Window(conv,
             Shape(ArrayRef(Tensor(conv.getFilter()).shape()).drop_back(2))) {}

Window::Window(PoolOp pool)
    : Window(pool, llvm::to_vector_of<Dim, 4>(pool.getWindow())) {}

Index Window::source(ArrayRef<Dim> position, ArrayRef<Dim> tap) const {
  Index result;
  for (size_t axis = 0; axis < tap.size(); ++axis)
    result.push_back(position[axis] * strides[axis] +
                     tap[axis] * dilations[axis] - pads[axis]);
  return result;
}

bool Window::isPadded() const { return !paddedAxes.empty(); }

} // namespace oc::nn
