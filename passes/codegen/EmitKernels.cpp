// Turns each outlined kernel into loops, as its schedule says. Nothing is
// decided here.
//
// Requires: kernels are outlined.
// Ensures:  their functions take what `rt.launch` passes, and say in attributes
//           what they demand of it.

#include "dialects/nn/Queries.h"
#include "dialects/rt/Ops.h"
#include "passes/Passes.h"
#include "passes/codegen/forest/EmitForest.h"
#include "passes/codegen/kernels/Emitters.h"
#include "passes/codegen/matmul/MatMul.h"
#include "passes/memory/InPlace.h"
#include "passes/schedule/Schedules.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Threading.h"

namespace oc {

#define GEN_PASS_DEF_EMITKERNELS
#include "passes/Passes.h.inc"

using namespace nn;
using namespace codegen;

static void emitTasks(KernelEmitter &kernel) {
  Operation *anchor = kernel.op.getAnchor();
  if (Tensor weights = anchor ? weightsOf(anchor) : Tensor())
    kernel.countProducts(kernel.domain().numElements() *
                             kernel.op.getAnchor().getTerms(),
                         weights.elementType());
  switch (kernel.schedule.getEmitter()) {
  case Emitter::Loops:
    return emitLoopNest(kernel);
  case Emitter::Transposition:
    return emitTransposition(kernel);
  case Emitter::Rows:
    return emitRowReductions(kernel);
  case Emitter::Tiles:
  case Emitter::Sparse:
    return emitTiledMatMul(kernel);
  case Emitter::Blocks:
    return emitBlockMatMul(kernel, cast<BlockMatMulOp>(anchor));
  case Emitter::Narrow:
    return emitNarrowMatMul(kernel);
  case Emitter::Stencil:
    return emitStencil(kernel);
  case Emitter::Winograd:
    return emitWinograd(kernel, cast<WinogradOp>(anchor));
  case Emitter::Attention:
    return emitAttention(kernel);
  case Emitter::Scan:
    return emitScan(kernel, cast<ScanOp>(anchor));
  case Emitter::Scatter:
    return emitScatter(kernel, cast<ScatterOp>(anchor));
  case Emitter::Append:
    return emitAppend(kernel, cast<AppendOp>(anchor));
  case Emitter::NonZero:
    return emitNonZero(kernel, cast<NonZeroOp>(anchor));
  case Emitter::Sort:
    return emitSort(kernel, cast<SortOp>(anchor));
  case Emitter::Suppress:
    return emitNonMaxSuppression(kernel, cast<SuppressOp>(anchor));
  case Emitter::Forest:
    return emitForest(kernel, cast<PackedForestOp>(anchor));
  }
}

static FunctionType launchedType(KernelOp kernel, size_t sizes) {
  Builder builder(kernel);
  SmallVector<Type> arguments;
  for (Tensor tensor :
       llvm::concat<Value>(kernel.getInputs(), kernel.getResults()))
    arguments.push_back(Buffer::memrefType(tensor.elementType()));
  arguments.append(sizes, builder.getIndexType());
  arguments.push_back(Buffer::memrefType(builder.getI8Type()));
  arguments.append(2, builder.getIndexType());
  return builder.getFunctionType(arguments, {});
}

/// The elements of `nn.dim` ops that may not fit 64 bits.
static Shape unboundedIntegers(KernelOp kernel) {
  Shape integers;
  for (DimOp op : kernel.getBody()->getOps<DimOp>())
    for (const Dim &element : op.getElements().getValues())
      if (!element.bounds().isBounded())
        integers.push_back(element);
  return integers;
}

/// The function is in no module yet, so that threads can each emit one.
static func::FuncOp emitFunction(KernelOp op, const Cpu &target) {
  OpBuilder builder(op.getContext());
  auto outlined = op->getParentOfType<func::FuncOp>();
  SmallVector<Dim> sizes = usedSymbols(op);
  std::optional<unsigned> updated = findUpdatedOperand(op);
  if (updated)
    sizes.push_back(inPlaceSymbol());
  auto function = func::FuncOp::create(builder, op.getLoc(), outlined.getName(),
                                       launchedType(op, sizes.size()));
  function.setPrivate();
  function.addEntryBlock();
  KernelEmitter kernel(op, function, sizes, target);
  if (kernel.domain().numElements() != 0)
    emitTasks(kernel);
  Demands demands = kernel.close();

  auto set = [&](StringRef name, ArrayRef<Dim> values) {
    function->setAttr(name, DimsAttr::get(op.getContext(), values));
  };
  set(rt::RTDialect::sizesAttrName, sizes);
  set(rt::RTDialect::demandsAttrName,
      {demands.tasks, demands.work, demands.scratchBytes, demands.operations,
       demands.byteOperations});
  set(rt::RTDialect::integersAttrName, unboundedIntegers(op));
  if (op.getReused() || op.getStored() != op.getYielded())
    function->setAttr(rt::RTDialect::partialAttrName, builder.getUnitAttr());
  if (updated)
    function->setAttr(rt::RTDialect::updatesAttrName,
                      builder.getI64IntegerAttr(*updated));
  return function;
}

namespace {
struct EmitKernels : impl::EmitKernelsBase<EmitKernels> {
  using Base::Base;

  void runOnOperation() override {
    const Cpu *target = findCpu(getOperation(), cpu);
    if (!target)
      return signalPassFailure();
    SmallVector<std::pair<KernelOp, func::FuncOp>> kernels;
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      if (function.isPublic() || function.isExternal())
        continue;
      auto kernel = dyn_cast<KernelOp>(function.front().front());
      if (!kernel || kernel.getFunction())
        continue;
      if (failed(checkSchedule(kernel, *target)))
        return signalPassFailure();
      kernels.emplace_back(kernel, nullptr);
    }
    parallelForEach(&getContext(), kernels, [&](auto &entry) {
      entry.second = emitFunction(entry.first, *target);
    });
    for (auto [kernel, function] : kernels) {
      OpBuilder(kernel->getParentOp()).insert(function);
      kernel->getParentOp()->erase();
    }
    declareCallees(getOperation());
  }
};
} // namespace

} // namespace oc
