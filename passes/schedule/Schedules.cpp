#include "passes/schedule/Schedules.h"

#include "dialects/nn/Window.h"
#include "passes/schedule/AccessAnalysis.h"
#include "passes/schedule/MatMulForm.h"
#include "passes/target/Tuning.h"

namespace oc::codegen {

using namespace nn;

static bool hasContiguousChannels(Operation *conv) {
  Tensor input = conv->getOperand(0);
  return isContiguousAlong(input, input.rank() - 1);
}

static StringRef findStencilObstacle(Operation *anchor) {
  auto conv = dyn_cast<ConvOp>(anchor);
  Window window = conv ? Window(conv) : Window(cast<PoolOp>(anchor));
  std::optional<int64_t> taps = window.taps.back().asConstant();
  if (!taps || *taps > tuning::maxStencilTaps || *taps == 0)
    return "a row of its window is too long to unroll, or dynamic";
  // A stencil reads some pixel even for the padding. A count depends only on
  // its size, so one empty input shows whether any has results.
  Shape shape = shapeOf(anchor->getResult(0).getType());
  for (auto [size, count] :
       llvm::zip_equal(window.inputSizes, spatialPart(shape)))
    if (size.bounds().low <= 0 &&
        (size.estimate(0) != 0 || count.estimate(0) != 0))
      return "a window may have nothing but padding";
  return "";
}

StringRef findObstacle(KernelOp kernel, Emitter emitter, int64_t lanes,
                       const Cpu &target) {
  Operation *anchor = kernel.getAnchor();
  switch (emitter) {
  case Emitter::Transposition:
    return findTransposedAxes(kernel, lanes)
               ? ""
               : "its operands have no other contiguous axis that fills "
                 "vectors";
  case Emitter::Stencil:
    return findStencilObstacle(anchor);
  case Emitter::Sparse:
    if (MatMulForm form(anchor, target, lanes);
        !form.isSparse || !form.left.elementType().isF32())
      return "it is not a product of f32 that is marked as sparse";
    return findObstacle(kernel, Emitter::Tiles, lanes, target);
  case Emitter::Narrow:
    if (MatMulForm form(anchor, target, lanes);
        form.inWords || !form.columns.isConstant() ||
        form.columns.getOffset() > tuning::maxDotColumns)
      return "its columns are many or dynamic, or it multiplies words of bytes";
    [[fallthrough]];
  case Emitter::Tiles:
    if (auto conv = dyn_cast<ConvOp>(anchor); !conv || !Window(conv).isPadded())
      return "";
    [[fallthrough]];
  case Emitter::Winograd:
    return hasContiguousChannels(anchor)
               ? ""
               : "its input's channels are not contiguous in memory";
  default:
    return "";
  }
}

LogicalResult checkSchedule(KernelOp kernel, const Cpu &target) {
  ScheduleAttr schedule = kernel.getScheduleAttr();
  if (!schedule)
    return kernel.emitOpError("has no schedule; run nn-choose-schedules");
  Emitter emitter = schedule.getEmitter();
  StringRef obstacle =
      findObstacle(kernel, emitter, schedule.getLanes(), target);
  if (emitter == Emitter::Winograd && schedule.getDepth() != 0 &&
      mod(Tensor(kernel.getAnchor()->getOperand(0)).size(-1),
          schedule.getDepth()) != 0)
    obstacle = "its depth does not divide the channels";
  if (obstacle.empty())
    return success();
  return kernel.emitOpError("cannot have the emitter '")
         << stringifyEmitter(emitter) << "': " << obstacle;
}

const Cpu *findCpu(Operation *op, StringRef name) {
  const Cpu *target = Cpu::find(name);
  if (!target)
    emitError(op->getLoc(), "unknown CPU '") << name << "'";
  return target;
}

} // namespace oc::codegen
