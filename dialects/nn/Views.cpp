// Where each view finds its elements.

#include "dialects/nn/Ops.h"
#include "dialects/symbolic/Indexing.h"

namespace oc::nn {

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
  auto interleave = static_cast<int64_t>(getInterleave());
  Index source(index.drop_back());
  Dim column = mod(index.back(), getWidth()) * interleave;
  if (interleave > 1) {
    column += mod(source.back(), interleave);
    source.back() = floorDiv(source.back(), interleave);
  }
  source.insert(source.begin() + getAxis(), floorDiv(index.back(), getWidth()));
  return join(source, column);
}

} // namespace oc::nn
