#include "passes/codegen/elements/Window.h"

namespace oc::codegen {

template <typename Op>
Window::Window(Op op, Shape windowTaps)
    : taps(std::move(windowTaps)),
      inputSizes(spatialPart(nn::Tensor(op.getInput()).shape())),
      strides(op.getStrides()), dilations(op.getDilations()),
      pads(op.getPads().getValues()) {
  Shape counts(spatialPart(nn::Tensor(op.getResult()).shape()));
  for (auto [axis, count] : llvm::enumerate(counts)) {
    Dim last = (count - 1) * strides[axis] + (taps[axis] - 1) * dilations[axis];
    if (pads[axis] != 0 || !nn::provablyAtMost(last + 1, inputSizes[axis]))
      paddedAxes.push_back(axis);
  }
}

Window::Window(nn::ConvOp conv)
    : Window(
          conv,
          Shape(ArrayRef(nn::Tensor(conv.getFilter()).shape()).drop_back(2))) {
  if (conv.getUnpadded())
    paddedAxes.clear();
}

Window::Window(nn::PoolOp pool)
    : Window(pool, llvm::to_vector_of<Dim, 4>(pool.getWindow())) {}

Index Window::source(ArrayRef<Dim> position, ArrayRef<Dim> tap) const {
  Index result;
  for (size_t axis = 0; axis < tap.size(); ++axis)
    result.push_back(position[axis] * strides[axis] +
                     tap[axis] * dilations[axis] - pads[axis]);
  return result;
}

bool Window::isPadded() const { return !paddedAxes.empty(); }

Lanes Window::contains(IndexSpace &space, ArrayRef<Dim> source) const {
  Lanes all;
  for (size_t axis : paddedAxes) {
    if (axis >= source.size())
      break;
    Lanes inside = space.isInside(source[axis], inputSizes[axis]);
    all = all ? all & inside : inside;
  }
  return all;
}

} // namespace oc::codegen
