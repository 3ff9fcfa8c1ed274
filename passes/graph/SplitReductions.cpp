// Reduces a large tensor to a few elements in two steps. The first leaves a
// result for each row, which gives it many tasks that read memory in order.
//
// Ensures: sums change by rounding only.
// Skips:   small tensors, reductions that already do that or have only one
//          long axis, and half types, whose partial results would be rounded.

#include "dialects/nn/Constants.h"
#include "dialects/nn/Queries.h"
#include "dialects/nn/TensorBuilder.h"
#include "passes/Passes.h"
#include "passes/target/Tuning.h"
#include "passes/target/TypicalSizes.h"

namespace oc {
#define GEN_PASS_DEF_SPLITREDUCTIONS
#include "passes/Passes.h.inc"

using namespace nn;

static int64_t typicalProduct(Tensor x, ArrayRef<int64_t> axes) {
  int64_t count = 1;
  for (int64_t axis : axes)
    count = std::min(
        count * std::min<int64_t>(estimate(x, x.size(axis),
                                           axis == 0 && x.rank() > 1
                                               ? tuning::typicalBatch
                                               : tuning::typicalLength),
                                  1 << 20),
        int64_t(1) << 40);
  return count;
}

/// The axes for a first step, if there is to be one.
static ArrayRef<int64_t> innerAxes(ReduceOp op) {
  Tensor x = op.getInput();
  ArrayRef<int64_t> axes = op.getAxes(), trailing = axes;
  while (!trailing.empty() && !areTrailing(trailing, x.rank()))
    trailing = trailing.drop_front();
  if (trailing != axes && typicalProduct(x, trailing) >= tuning::panelWidth)
    return trailing;
  if (typicalProduct(op.getResult(), axisRange(0, x.rank() - 1)) >=
      tuning::plentyOfRows)
    return {};
  axes = axes.drop_until(
      [&](int64_t axis) { return typicalProduct(x, axis) > 1; });
  return axes.empty() ? axes : axes.drop_front();
}

static void split(ReduceOp op) {
  Tensor x = op.getInput();
  ArrayRef<int64_t> axes = op.getAxes(), inner = innerAxes(op);
  if (computeType(x.elementType()) != x.elementType() ||
      typicalProduct(x, axisRange(0, x.rank())) < 4 * tuning::taskElements ||
      typicalProduct(x, inner) < tuning::panelWidth / 2)
    return;
  OpBuilder builder(op);
  TensorBuilder b(builder, op.getLoc());
  op.replaceAllUsesWith(
      b.reduce(op.getKind(), b.reduce(op.getKind(), x, inner), axes));
}

namespace {
struct SplitReductions : impl::SplitReductionsBase<SplitReductions> {
  bool hasWork() override { return hasAny<ReduceOp>(); }

  void runOnModel(Block &body) override {
    ConstantValues constants(body);
    for (Operation *op : allOps(body))
      if (auto reduce = dyn_cast<ReduceOp>(op);
          reduce && !constants.contains(reduce))
        split(reduce);
    eraseDeadOps(body);
  }
};
} // namespace
} // namespace oc
