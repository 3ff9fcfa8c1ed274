// Gives each pooling the form that runs fastest. A large window is taken one
// axis at a time. A picture's few channels would leave most of a vector empty,
// and planes would have to be transposed twice. For those the padding of each
// row is written out, so that vectors can run along it.
//
// Requires: the layout is settled.
// Ensures:  sums change by rounding only, and maxima not at all.
// Skips:    `argmax`, and half types, whose partial results would be rounded.

#include "dialects/nn/Queries.h"
#include "dialects/nn/TensorBuilder.h"
#include "dialects/nn/Window.h"
#include "passes/Passes.h"
#include "passes/target/Tuning.h"

namespace oc {
#define GEN_PASS_DEF_CHOOSEPOOLS
#include "passes/Passes.h.inc"

using namespace nn;

static bool paysToSeparate(PoolOp op) {
  // Both count the taps for each result.
  double whole = 1, separate = 0;
  for (auto [taps, stride] : llvm::zip(op.getWindow(), op.getStrides())) {
    whole *= static_cast<double>(taps);
    if (separate > 0)
      separate =
          (separate + tuning::storedPoolTaps) * static_cast<double>(stride);
    separate += static_cast<double>(taps);
  }
  return separate < whole;
}

static int64_t spanOf(PoolOp op, size_t axis) {
  return (op.getWindow()[axis] - 1) * op.getDilations()[axis] + 1;
}

static bool padsRows(PoolOp op) {
  return llvm::is_contained(Window(op).paddedAxes, op.getWindow().size() - 1);
}

/// True if the input and the result are both used as planes, with long rows.
static bool isBetweenPlanes(PoolOp op) {
  return op.getInput().getDefiningOp<TransposeOp>() &&
         llvm::all_of(op->getUsers(), llvm::IsaPred<TransposeOp>) &&
         Tensor(op.getResult()).size(-2).bounds().high >=
             2 * tuning::panelWidth;
}

static bool runsAlongRows(PoolOp op) {
  Dim pad = op.getPads().getValues().back();
  return (Tensor(op.getInput()).size(-1).bounds().high <=
              tuning::maxPictureChannels ||
          isBetweenPlanes(op)) &&
         (!padsRows(op) ||
          (pad.bounds().low >= 0 && pad.getOffset() <= tuning::maxPaddedSpan &&
           spanOf(op, op.getWindow().size() - 1) <= tuning::maxPaddedSpan));
}

/// Pools `x` as `op` does, but only along the spatial `axes`. With `padsFirst`
/// their padding is written out.
static Tensor poolAlong(TensorBuilder &b, PoolOp op, Tensor x,
                        ArrayRef<int64_t> axes, bool padsFirst) {
  size_t rank = op.getWindow().size();
  Axes window(rank, 1), strides(rank, 1), dilations(rank, 1);
  Shape pads(rank, 0), shape = x.shape();
  for (int64_t axis : axes) {
    window[axis] = op.getWindow()[axis];
    strides[axis] = op.getStrides()[axis];
    dilations[axis] = op.getDilations()[axis];
    pads[axis] = op.getPads().getValues()[axis];
    Dim count = shape[axis + 1] = Tensor(op.getResult()).size(axis + 1);
    if (!padsFirst)
      continue;
    Dim before = std::exchange(pads[axis], 0),
        end = (count - 1) * strides[axis] + spanOf(op, axis);
    x = b.pad(x, axis + 1, before, max(end - before - x.size(axis + 1), 0),
              b.full({}, x.elementType(),
                     op.getKind() == Pooling::Max ? -HUGE_VAL : 0));
  }
  return b.create<PoolOp>(tensorType(shape, x.elementType()), op.getKind(), x,
                          window, strides, dilations, b.dimsAttr(pads),
                          padsFirst || op.getUnpadded());
}

static void choose(PoolOp op) {
  Tensor x = op.getInput();
  bool alongRows = runsAlongRows(op), padsFirst = alongRows && padsRows(op),
       separates = padsFirst || paysToSeparate(op);
  if (op.getKind() == Pooling::ArgMax || !(alongRows || separates) ||
      computeType(x.elementType()) != x.elementType())
    return;
  OpBuilder builder(op);
  TensorBuilder b(builder, op.getLoc());
  int64_t last = x.rank() - 1;
  // Channels that come as planes stay so, as more of the batch.
  Shape planes{x.size(0), x.size(last)};
  bool isPlanar = alongRows && x.getDefiningOp<TransposeOp>();
  if (isPlanar)
    x = b.reshape(b.moveAxis(x, last, 1),
                  join(join(product(planes), spatialPart(x.shape())), Dim(1)));

  Axes axes = axisRange(0, last - 1);
  if (separates)
    for (int64_t axis : axes)
      x = poolAlong(b, op, x, axis, padsFirst && axis == axes.back());
  else
    x = poolAlong(b, op, x, axes, /*padsFirst=*/false);
  if (isPlanar)
    x = b.moveAxis(b.reshape(x, join(planes, spatialPart(x.shape()))), 1, last);
  op.replaceAllUsesWith(x);
}

namespace {
struct ChoosePools : impl::ChoosePoolsBase<ChoosePools> {
  bool hasWork() override { return hasAny<PoolOp>(); }

  void runOnModel(Block &body) override {
    for (Operation *op : allOps(body))
      if (auto pool = dyn_cast<PoolOp>(op))
        choose(pool);
    eraseDeadOps(body);
  }
};
} // namespace
} // namespace oc
