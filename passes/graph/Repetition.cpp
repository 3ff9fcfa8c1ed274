#include "passes/graph/Repetition.h"

#include "dialects/nn/Constants.h"
#include "dialects/nn/Ops.h"
#include "dialects/symbolic/Indexing.h"

namespace oc {

using namespace nn;

/// The views and casts that `x` comes from, the last first.
static SmallVector<Operation *> traceMoves(Value x) {
  SmallVector<Operation *> ops;
  for (; isa_and_present<ViewOpInterface, CastOp>(x.getDefiningOp());
       x = ops.back()->getOperand(0))
    ops.push_back(x.getDefiningOp());
  return ops;
}

static bool repeatsInRuns(Tensor x, int64_t axis, int64_t length) {
  Index index;
  for (auto [number, size] : llvm::enumerate(x.shape()))
    index.push_back(Dim::index("axis" + std::to_string(number), size));
  Dim inRun = Dim::index("step", length);
  index[axis] =
      Dim::index("run", ceilDiv(x.size(axis), length)) * length + inRun;
  for (Operation *op : traceMoves(x))
    if (auto view = dyn_cast<ViewOpInterface>(op))
      index = view.getSourceIndex(index);
  bool varies = false;
  for (const Dim &position : index)
    position.forEachSymbol(
        [&](const AtomRef &symbol) { varies |= Dim(symbol) == inRun; });
  return !varies;
}

int64_t findRunLength(Tensor x, int64_t axis) {
  int64_t size = x.size(axis).getOffset(), longest = 1;
  if (matchUniform(x))
    return std::max(size, longest);
  for (Operation *op : traceMoves(x))
    if (auto broadcast = dyn_cast<BroadcastOp>(op))
      for (int64_t length : broadcast.getType().getShape())
        if (length > longest && repeatsInRuns(x, axis, length))
          longest = length;
  return longest;
}

} // namespace oc
