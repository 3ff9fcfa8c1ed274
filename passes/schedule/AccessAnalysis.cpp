#include "passes/schedule/AccessAnalysis.h"

#include "dialects/nn/Ops.h"
#include "dialects/nn/Queries.h"
#include "passes/target/Tuning.h"

namespace oc::codegen {

using namespace nn;

bool isContiguousAlong(Tensor tensor, int64_t axis) {
  if (!isa<BlockArgument>(stripViews(tensor)))
    return false;
  Index index = anyIndex(tensor.shape()), start = index;
  start[axis] = 0;
  return findReads(tensor, index)[0] ==
         findReads(tensor, start)[0] + index[axis];
}

bool isEvenAlong(Tensor tensor, int64_t firstAxis, int64_t endAxis,
                 int64_t maxStride) {
  Shape shape = tensor.shape();
  ArrayRef<Dim> merged = ArrayRef(shape).slice(firstAxis, endAxis - firstAxis);
  Dim step = Dim::index("step", product(merged));
  Index index = anyIndex(shape);
  llvm::copy(delinearize(step, merged), index.begin() + firstAxis);

  for (const Dim &read : findReads(tensor, index)) {
    Dim stride;
    for (const Dim::Term &term : read.getTerms()) {
      int64_t uses = 0;
      Dim(term).forEachSymbol(
          [&](const AtomRef &symbol) { uses += Dim(symbol) == step; });
      bool isFactor = llvm::any_of(term.factors, [&](const AtomRef &factor) {
        return Dim(factor) == step;
      });
      if (uses > isFactor)
        return false;
      if (isFactor)
        stride += floorDiv(Dim(term), step);
    }
    if (auto [low, high] = stride.bounds();
        low < -maxStride || high > maxStride)
      return false;
  }
  return true;
}

bool isTransposedInMemory(Tensor matrix) {
  int64_t last = matrix.rank() - 1;
  return !isEvenAlong(matrix, last, last + 1, 1) &&
         isEvenAlong(matrix, last - 1, last, 1);
}

/// The first axis of the longest even range that ends before `endAxis`.
static int64_t firstEvenAxis(Tensor tensor, int64_t endAxis) {
  int64_t axis = std::max<int64_t>(endAxis - 1, 0);
  while (axis > 0 && isEvenAlong(tensor, axis - 1, endAxis))
    --axis;
  return axis;
}

int64_t firstEvenlyStoredAxis(KernelOp kernel, int64_t endAxis) {
  Tensor part = kernel.getStored(), whole = kernel.getResult();
  int64_t first = firstEvenAxis(part, endAxis);
  for (int64_t axis : axisRange(first, std::max(first, endAxis)))
    if (part.size(axis) != whole.size(axis))
      first = axis;
  return first;
}

bool outgrowsCache(Tensor weights, const Cpu &target) {
  return byteSize(weights.getType()).estimate(tuning::typicalSize) >
         3 * target.residentBytes;
}

std::optional<TransposedAxes> findTransposedAxes(KernelOp kernel,
                                                 int64_t lanes) {
  Tensor domain = kernel.getDomain();
  Shape shape = domain.shape();
  auto fillsVectors = [&](int64_t first, int64_t end) {
    return product(ArrayRef(shape).slice(first, end - first)).bounds().high >=
           lanes / 2;
  };
  int64_t rank = domain.rank(), written = firstEvenlyStoredAxis(kernel, rank);
  if (lanes == 1 || isEvenAlong(domain, written, rank, 1))
    return std::nullopt;
  for (int64_t end = written; end > 0; --end) {
    if (shape[end - 1] == 1 || !isEvenAlong(domain, end - 1, end, 1))
      continue;
    int64_t first = firstEvenAxis(domain, end);
    if (!fillsVectors(first, end))
      continue;
    // Whole vectors are worth a division for each column that is read.
    if (kernel.getStored() == kernel.getYielded() &&
        product(ArrayRef(shape).drop_front(written)).bounds().high < 2 * lanes)
      written = end;
    if (!fillsVectors(written, rank))
      break;
    return TransposedAxes{first, end, written};
  }
  return std::nullopt;
}

} // namespace oc::codegen
