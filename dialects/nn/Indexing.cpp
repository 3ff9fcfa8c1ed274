#include "dialects/nn/Indexing.h"

#include "dialects/nn/Ops.h"

namespace oc::nn {

Dim linearize(ArrayRef<Dim> index, ArrayRef<Dim> shape) {
  Dim offset;
  for (auto [position, size] : llvm::zip_equal(index, shape))
    offset = offset * size + position;
  return offset;
}

Index delinearize(Dim offset, ArrayRef<Dim> shape) {
  Index index(shape.size());
  // Axes of size 1 stay at 0, so the first other axis needs no division.
  size_t first = 0;
  while (first < shape.size() && shape[first] == 1)
    ++first;
  if (first == shape.size())
    return index;
  for (size_t axis = shape.size() - 1; axis > first; --axis) {
    Dim quotient = floorDiv(offset, shape[axis]);
    index[axis] = offset - quotient * shape[axis];
    offset = quotient;
  }
  index[first] = offset;
  return index;
}

/// The fewest leading axes of `a` and of `b` that hold equally many elements.
static std::pair<size_t, size_t> matchingPrefixes(ArrayRef<Dim> a,
                                                  ArrayRef<Dim> b) {
  for (size_t i = 1; i < a.size(); ++i) {
    Dim elements = product(a.take_front(i));
    for (size_t j = 1; j < b.size(); ++j)
      if (elements == product(b.take_front(j)))
        return {i, j};
  }
  return {a.size(), b.size()};
}

Index reshapeIndex(ArrayRef<Dim> index, ArrayRef<Dim> from, ArrayRef<Dim> to) {
  // Each group of axes is mapped on its own, so that an axis that the reshape
  // leaves alone keeps its position whatever is known about the others.
  Index result;
  while (!to.empty()) {
    auto [i, j] = matchingPrefixes(from, to);
    result.append(delinearize(
        linearize(index.take_front(i), from.take_front(i)), to.take_front(j)));
    index = index.drop_front(i);
    from = from.drop_front(i);
    to = to.drop_front(j);
  }
  return result;
}

Shape join(ArrayRef<Dim> front, ArrayRef<Dim> back) {
  Shape joined(front);
  llvm::append_range(joined, back);
  return joined;
}

Index BroadcastOp::getSourceIndex(ArrayRef<Dim> index) {
  Index source;
  for (auto [position, from, to] : llvm::zip_equal(
           index, shapeOf(getInput().getType()), shapeOf(getType())))
    source.push_back(from == to ? position : position * isLess(1, from));
  return source;
}

Index ReshapeOp::getSourceIndex(ArrayRef<Dim> index) {
  return reshapeIndex(index, shapeOf(getType()), shapeOf(getInput().getType()));
}

Index TransposeOp::getSourceIndex(ArrayRef<Dim> index) {
  Index source(index.size());
  for (auto [position, axis] : llvm::zip_equal(index, getOrder()))
    source[axis] = position;
  return source;
}

Index SliceOp::getSourceIndex(ArrayRef<Dim> index) {
  Index source;
  for (auto [position, start, step] :
       llvm::zip_equal(index, getStarts().getValues(), getSteps().getValues()))
    source.push_back(start + position * step);
  return source;
}

Index UnpackOp::getSourceIndex(ArrayRef<Dim> index) {
  Dim width = Tensor(getInput()).size(-1);
  Index source(index.drop_back());
  source.insert(source.begin() + getAxis(), floorDiv(index.back(), width));
  source.push_back(mod(index.back(), width));
  return source;
}

} // namespace oc::nn
