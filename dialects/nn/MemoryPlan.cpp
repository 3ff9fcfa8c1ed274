#include "dialects/nn/MemoryPlan.h"

#include "dialects/nn/Queries.h"

namespace oc::nn {

/// Slots number an array in the context.
constexpr uint64_t maxSlot = 1 << 20;

std::optional<uint64_t> findPlace(Value value, PlaceKind kind) {
  auto kernel = value.getDefiningOp<KernelOp>();
  ArrayAttr places = kernel ? kernel.getPlacesAttr() : nullptr;
  unsigned number = places ? cast<OpResult>(value).getResultNumber() : 0;
  auto place = places && number < places.size()
                   ? dyn_cast<PlaceAttr>(places[number])
                   : nullptr;
  if (!place || place.getKind() != kind)
    return std::nullopt;
  return place.getNumber();
}

bool isReservedLate(Value result) {
  return byteSize(result.getType()).dependsOnData() ||
         isa<NNDialect>(result.getParentBlock()->getParentOp()->getDialect());
}

bool isProvablyInside(ArrayRef<Dim> starts, ArrayRef<Dim> part,
                      ArrayRef<Dim> whole) {
  return llvm::all_of(llvm::zip_equal(starts, part, whole), [](auto axis) {
    const auto &[start, count, size] = axis;
    return provablyAtMost(0, start) && provablyAtMost(start + count, size);
  });
}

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

llvm::MapVector<Value, Operation *> findLastUsers(Block &body) {
  llvm::MapVector<Value, Operation *> lastUsers;
  for (Operation *op : allOps(body)) {
    // A value that a loop reads from outside lives until the loop ends.
    for (Value operand : op->getOperands())
      if (Value source = storageOf(operand);
          isa_and_present<KernelOp, LoopOp>(source.getDefiningOp()))
        lastUsers[source] = source.getParentBlock()->findAncestorOpInBlock(*op);
    if (isa<KernelOp, LoopOp>(op))
      for (Value result : op->getResults())
        if (storageOf(result) == result)
          lastUsers[result] = op;
  }
  return lastUsers;
}

static LogicalResult verifyPlaces(KernelOp kernel) {
  if (!kernel.getPlaces())
    return kernel.emitOpError("has no place in memory; run nn-plan-memory");
  Operation &exit = kernel->getBlock()->back();
  for (Value result : kernel.getResults()) {
    if (findPlace(result, PlaceKind::Slot) > maxSlot)
      return kernel.emitOpError("has a slot above ") << maxSlot;
    std::optional<uint64_t> output = findPlace(result, PlaceKind::Output);
    if (!output)
      continue;
    auto given = llvm::map_range(exit.getOperands(), storageOf);
    if (*output >= exit.getNumOperands() ||
        storageOf(exit.getOperand(*output)) != result)
      return kernel.emitOpError("does not give the output that is its place");
    if (isa<ExitOp>(exit) && llvm::count(given, result) > 1)
      return kernel.emitOpError("gives several outputs, and so needs a slot");
  }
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
  llvm::MapVector<Value, Operation *> lastUsers = findLastUsers(body);
  DenseMap<Operation *, size_t> positions;
  for (auto [position, op] : llvm::enumerate(ops))
    positions[op] = position;
  DenseMap<uint64_t, Value> occupants;
  for (Operation *op : ops)
    for (Value result : op->getResults()) {
      std::optional<uint64_t> slot = findPlace(result, PlaceKind::Slot);
      Value earlier = slot ? std::exchange(occupants[*slot], result) : nullptr;
      if (!earlier ||
          positions.lookup(lastUsers.lookup(earlier)) < positions.lookup(op))
        continue;
      InFlightDiagnostic error = op->emitOpError("overwrites slot ")
                                 << slot.value_or(0) << " while it is needed";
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
            (op->getNumResults() > 0 &&
             llvm::all_of(op->getResults(), isEarlier) &&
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
        kernel && failed(verifyPlaces(kernel)))
      return failure();
  for (OpOperand &result : body.back().getOpOperands())
    if (findPlace(storageOf(result.get()), PlaceKind::Output) !=
        result.getOperandNumber())
      return body.back().emitError("no kernel has output ")
             << result.getOperandNumber() << " as its place";
  return success(succeeded(verifyReuses(ops)) &&
                 succeeded(verifySlots(body, ops)));
}

} // namespace oc::nn
