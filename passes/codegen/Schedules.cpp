// Chooses a kernel's loops.

#include "passes/codegen/Schedules.h"

#include "passes/codegen/elements/Window.h"
#include "passes/codegen/kernels/Transposition.h"
#include "passes/schedule/AccessAnalysis.h"
#include "passes/target/Tuning.h"

#include "llvm/ADT/TypeSwitch.h"

namespace oc::codegen {

using namespace nn;

static void emitProduct(KernelEmitter &kernel, MatMulOperands &factors) {
  Dim length = factors.depth.back();
  bool isNarrow = factors.columns == 1 ||
                  (factors.packed && factors.packed.getWidth() == 1);
  if (isNarrow && factors.columns.bounds().high <= tuning::maxDotColumns &&
      !factors.inWords && length.bounds().high >= kernel.code.lanes)
    emitNarrowMatMul(kernel, factors);
  else
    emitTiledMatMul(kernel, factors);
}

/// A stencil unrolls a row of taps, and reads some pixel even for the padding.
template <typename Op>
static void emitWindows(KernelEmitter &kernel, Op op) {
  Window window(op);
  Shape shape = kernel.domain().shape();
  bool hasInput = true;
  for (auto [size, count] :
       llvm::zip_equal(window.inputSizes, spatialPart(shape)))
    hasInput &= size.bounds().low > 0 ||
                (size.estimate(0) == 0 && count.estimate(0) == 0);
  if (window.taps.back().bounds().high <= tuning::maxStencilTaps &&
      window.taps.back().isConstant() && hasInput)
    emitStencil(kernel, op);
  else
    emitLoopNest(kernel);
}

static void emitConv(KernelEmitter &kernel, ConvOp op) {
  Tensor input = op.getInput();
  auto groups = static_cast<int64_t>(op.getGroups());
  // Then the channels that a vector of features reads are close together.
  std::optional<int64_t> features =
      floorDiv(kernel.domain().size(-1), groups).asConstant();
  if (groups > 1 && features && *features < kernel.code.lanes &&
      kernel.code.lanes % *features == 0)
    emitWindows(kernel, op);
  else if (!Window(op).isPadded() || isContiguousAlong(input, input.rank() - 1))
    emitProduct(kernel, *MatMulOperands::of(kernel, op));
  else
    emitLoopNest(kernel);
}

static void countProducts(KernelEmitter &kernel, Operation *anchor) {
  if (!isa<MatMulOp, ConvOp>(anchor))
    return;
  Tensor right = anchor->getOperand(1);
  Dim depth = isa<ConvOp>(anchor) ? product(ArrayRef(right.shape()).drop_back())
                                  : right.size(-2);
  kernel.countProducts(kernel.domain().numElements() * depth,
                       right.elementType());
}

void emitSchedule(KernelEmitter &kernel, bool plain) {
  Operation *anchor = kernel.op.getAnchor();
  if (!anchor) {
    auto transposition =
        Transposition::find(kernel.domain(), kernel.code.lanes);
    return transposition ? transposition->emit(kernel) : emitLoopNest(kernel);
  }
  countProducts(kernel, anchor);
  if (plain && isa<MatMulOp, ConvOp, PoolOp, ReduceOp>(anchor))
    return emitLoopNest(kernel);
  TypeSwitch<Operation *>(anchor)
      .Case([&](MatMulOp op) {
        emitProduct(kernel, *MatMulOperands::of(kernel, op));
      })
      .Case([&](ConvOp op) { emitConv(kernel, op); })
      .Case([&](WinogradOp op) { emitWinograd(kernel, op); })
      .Case([&](PoolOp op) {
        if (op.getKind() == Pooling::ArgMax)
          emitLoopNest(kernel);
        else
          emitWindows(kernel, op);
      })
      .Case([&](ReduceOp op) {
        if (areTrailing(op.getAxes(), op.getType().getRank()))
          emitRowReductions(kernel, op);
        else
          emitLoopNest(kernel);
      })
      .Case<SoftmaxOp, NormalizeOp>(
          [&](auto op) { emitRowReductions(kernel, op); })
      .Case([&](ScanOp op) { emitScan(kernel, op); })
      .Case([&](ScatterOp op) { emitScatter(kernel, op); })
      .Case([&](SortOp op) { emitSort(kernel, op); })
      .Case([&](SuppressOp op) { emitNonMaxSuppression(kernel, op); })
      .Case([&](AttentionOp op) { emitAttention(kernel, op); });
}

} // namespace oc::codegen
