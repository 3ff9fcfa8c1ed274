#include "dialects/nn/MemoryPlan.h"

#include "dialects/nn/Queries.h"

namespace oc::nn {

/// Slots number an array in the context.
constexpr uint64_t maxSlot = 1 << 20;

static Value reusedBy(KernelOp kernel) {
  uint64_t number = kernel.getReused().value_or(UINT64_MAX);
  return number < kernel.getNumOperands() ? kernel.getOperand(number) : Value();
}

Value storageOf(Value value) {
  for (value = stripReshapes(value);;) {
    auto kernel = value.getDefiningOp<KernelOp>();
    if (!kernel || !reusedBy(kernel))
      return value;
    value = stripReshapes(reusedBy(kernel));
  }
}

bool isOwnedBy(Value storage, Block *block) {
  return storage.getParentBlock() == block &&
         (isa<BlockArgument>(storage) ? isa<LoopOp>(block->getParentOp())
                                      : isa<KernelOp>(storage.getDefiningOp()));
}

llvm::MapVector<KernelOp, Operation *> findLastUsers(Block &body) {
  // A value that a loop reads from outside lives until the loop ends.
  llvm::MapVector<KernelOp, Operation *> lastUsers;
  for (Operation *op : allOps(body))
    for (Value operand : op->getOperands())
      if (auto source = storageOf(operand).getDefiningOp<KernelOp>())
        lastUsers[source] = source->getBlock()->findAncestorOpInBlock(*op);
  return lastUsers;
}

static LogicalResult verifyPlace(KernelOp kernel) {
  if (!kernel.hasPlace())
    return kernel.emitOpError("has no place in memory; run nn-plan-memory");
  if (kernel.getSlot() > maxSlot)
    return kernel.emitOpError("has a slot above ") << maxSlot;
  Operation &exit = kernel->getBlock()->back();
  if (std::optional<uint64_t> output = kernel.getOutput();
      output && (*output >= exit.getNumOperands() ||
                 storageOf(exit.getOperand(*output)) != kernel))
    return kernel.emitOpError("does not give the output that is its place");
  Value reused = reusedBy(kernel);
  if (!reused)
    return success();
  Value storage = storageOf(reused);
  if (!isOwnedBy(storage, kernel->getBlock()))
    return kernel.emitOpError("reuses memory that belongs to another");
  if (llvm::count_if(kernel.getInputs(),
                     [&](Value x) { return storageOf(x) == storage; }) > 1)
    return kernel.emitOpError(
        "reads the memory that it reuses as another operand");
  if (!isa<BlockArgument>(storage) &&
      byteSize(reused.getType()) != byteSize(kernel.getType()))
    return kernel.emitOpError("changes the size of memory that cannot grow");
  return success();
}

/// Nothing reads a value after a kernel has reused it.
static LogicalResult verifyReuses(ArrayRef<Operation *> ops) {
  DenseMap<Value, KernelOp> reusers;
  for (Operation *op : ops) {
    for (Value operand : op->getOperands())
      if (KernelOp reuser = reusers.lookup(stripReshapes(operand))) {
        InFlightDiagnostic error =
            reuser.emitOpError("overwrites a value that is still needed");
        error.attachNote(op->getLoc()) << "it is read here";
        return error;
      }
    if (auto kernel = dyn_cast<KernelOp>(op); kernel && reusedBy(kernel))
      reusers[stripReshapes(reusedBy(kernel))] = kernel;
  }
  return success();
}

static LogicalResult verifySlots(Block &body, ArrayRef<Operation *> ops) {
  llvm::MapVector<KernelOp, Operation *> lastUsers = findLastUsers(body);
  DenseMap<Operation *, size_t> positions;
  for (auto [position, op] : llvm::enumerate(ops))
    positions[op] = position;
  DenseMap<uint64_t, KernelOp> occupants;
  for (Operation *op : ops) {
    auto kernel = dyn_cast<KernelOp>(op);
    if (!kernel || !kernel.getSlot())
      continue;
    KernelOp earlier = std::exchange(occupants[*kernel.getSlot()], kernel);
    if (!earlier ||
        positions.lookup(lastUsers.lookup(earlier)) < positions.lookup(op))
      continue;
    InFlightDiagnostic error = kernel.emitOpError("overwrites slot ")
                               << *kernel.getSlot() << " while it is needed";
    error.attachNote(earlier.getLoc()) << "this kernel's result is in it";
    return error;
  }
  return success();
}

/// The functions above follow operands upwards, and read attributes.
static bool isWellFormed(ArrayRef<Operation *> ops) {
  DenseSet<Operation *> seen;
  return llvm::all_of(ops, [&](Operation *op) {
    auto isEarlier = [&](Value x) {
      return isa<RankedTensorType>(x.getType()) &&
             (isa<BlockArgument>(x) || seen.contains(x.getDefiningOp()));
    };
    return llvm::all_of(op->getOperands(), isEarlier) &&
           seen.insert(op).second &&
           (!isa<KernelOp, ReshapeOp>(op) ||
            (op->getNumResults() == 1 && isEarlier(op->getResult(0)) &&
             (isa<KernelOp>(op) || op->getNumOperands() == 1)));
  });
}

LogicalResult verifyMemoryPlan(Block &body) {
  SmallVector<Operation *> ops = allOps(body);
  // MLIR's own verifier has the message for what is not.
  if (ops.empty() || !isWellFormed(ops))
    return success();
  for (Operation *op : ops)
    if (auto kernel = dyn_cast<KernelOp>(op);
        kernel && failed(verifyPlace(kernel)))
      return failure();
  for (OpOperand &result : body.back().getOpOperands())
    if (auto kernel = storageOf(result.get()).getDefiningOp<KernelOp>();
        !kernel || kernel.getOutput() != result.getOperandNumber())
      return body.back().emitError("no kernel has output ")
             << result.getOperandNumber() << " as its place";
  return success(succeeded(verifyReuses(ops)) &&
                 succeeded(verifySlots(body, ops)));
}

} // namespace oc::nn
