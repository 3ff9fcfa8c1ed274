// The parts of a kernel, and the contract that lets the emitters rely on them.

#include "dialects/nn/Constants.h"
#include "dialects/nn/MemoryPlan.h"
#include "dialects/nn/Ops.h"
#include "dialects/nn/Queries.h"

#include "llvm/ADT/StringExtras.h"

namespace oc::nn {

SmallVector<StringRef> KernelOp::getNodeNames() {
  if (getRegion().empty())
    return llvm::to_vector(getNodesAttr().getAsValueRange<StringAttr>());
  // Constants and their views are shared, so their nodes may be far away.
  SetVector<StringRef> names;
  for (Operation &op : getBody()->without_terminator())
    if (auto node = op.getLoc()->findInstanceOf<NameLoc>();
        node && !isa<ConstantOp, BroadcastOp, UnpackOp>(op))
      names.insert(node.getName());
  if (auto node = getLoc()->findInstanceOf<NameLoc>(); node && names.empty())
    names.insert(node.getName());
  return SmallVector<StringRef>(names.getArrayRef());
}

std::optional<uint64_t> KernelOp::getReused() {
  return findPlace(getResult(), PlaceKind::Operand);
}

void KernelOp::setReused(uint64_t operand) {
  setPlacesAttr(ArrayAttr::get(
      getContext(), PlaceAttr::get(getContext(), PlaceKind::Operand, operand)));
}

AnchorOpInterface KernelOp::getAnchor() {
  auto anchors = getBody()->getOps<AnchorOpInterface>();
  return anchors.empty() ? nullptr : *anchors.begin();
}

OperandRange KernelOp::getAllYielded() {
  return getBody()->back().getOperands();
}

Tensor KernelOp::getStored() {
  auto insert = getYielded().getDefiningOp<InsertOp>();
  return insert ? Tensor(insert.getPart()) : getYielded();
}

Tensor KernelOp::getDomain() {
  AnchorOpInterface anchor = getAnchor();
  return anchor ? Tensor(anchor->getResult(0)) : getStored();
}

SetVector<Operation *> KernelOp::getEpilogue() {
  SetVector<Operation *> epilogue;
  Tensor domain = getDomain();
  for (Operation &op : getBody()->without_terminator())
    if (!isa<InsertOp>(op) && llvm::any_of(op.getOperands(), [&](Value x) {
          return x == domain || epilogue.contains(x.getDefiningOp());
        }))
      epilogue.insert(&op);
  return epilogue;
}

static InFlightDiagnostic blame(KernelOp kernel, Operation *inner) {
  return kernel.emitOpError("has an ") << inner->getName() << ' ';
}

static LogicalResult verifyMember(KernelOp kernel, Operation *op) {
  if (!isPointwise(op) &&
      !isa<AnchorOpInterface, ViewOpInterface, PReluOp, ConcatOp, GatherOp,
           FieldsOp, IotaOp, DimOp, ConstantOp, InsertOp>(op))
    return blame(kernel, op) << "in its body, which no loop can compute";
  if (op->use_empty())
    return blame(kernel, op) << "whose result is unused";
  if (DenseElementsAttr dense = matchDense(op->getResult(0));
      isa<ConstantOp>(op) && !(dense && dense.isSplat()))
    return blame(kernel, op)
           << "that is not uniform, and so must be an operand";
  if (isa<UnpackOp>(op) && !isa<BlockArgument>(op->getOperand(0)))
    return blame(kernel, op) << "of something that is not an operand";
  if (isa<InsertOp>(op) &&
      (op->getResult(0) != kernel.getYielded() || !op->hasOneUse()))
    return blame(kernel, op) << "that is not the last step";
  if (isa<InsertOp>(op) && kernel.getNumResults() > 1)
    return blame(kernel, op) << "and several results";
  return success();
}

/// The loops visit the anchor's results in an order of their own, and take each
/// through the epilogue alone.
static LogicalResult verifyEpilogue(KernelOp kernel, AnchorOpInterface anchor) {
  SetVector<Operation *> epilogue = kernel.getEpilogue();
  if (!anchor.allowsEpilogue() &&
      !llvm::equal(kernel.getAllYielded(), anchor->getResults()))
    return blame(kernel, anchor) << "with work after it, which it cannot do";
  // The values that have the current position.
  DenseSet<Value> current{kernel.getDomain()};
  for (Operation *op : epilogue) {
    bool moves = isa<ReshapeOp, TransposeOp>(op);
    if (!moves && !isPointwise(op) && !isa<PReluOp>(op))
      return blame(kernel, op) << "after its anchor, where only pointwise ops, "
                                  "reshapes and transposes can be";
    for (OpOperand &operand : op->getOpOperands()) {
      Operation *source = operand.get().getDefiningOp();
      bool isSlope = isa<PReluOp>(op) && operand.getOperandNumber() == 1;
      if ((source == anchor || epilogue.contains(source)) &&
          (isSlope || !current.contains(operand.get())))
        return blame(kernel, op)
               << "that reads the anchor's result at another position";
    }
    if (moves)
      current.clear();
    current.insert(op->getResult(0));
  }
  if (kernel.getNumResults() > 1 &&
      !llvm::all_of(kernel.getAllYielded(),
                    [&](Value x) { return current.contains(x); }))
    return kernel.emitOpError(
        "has a result that is not at the end of its epilogue");
  return success();
}

static LogicalResult verifyAnchor(KernelOp kernel, AnchorOpInterface anchor) {
  if (anchor.getEmitters().empty())
    return blame(kernel, anchor)
           << "that no emitter can compute; run nn-expand-composites";
  for (OpOperand &operand : anchor->getOpOperands())
    if (anchor.getAccess(operand.getOperandNumber()) == Access::Address &&
        !isa<BlockArgument>(stripViews(operand.get())))
      return blame(kernel, anchor)
             << "whose operand " << operand.getOperandNumber()
             << " is computed in the kernel, but must be in memory";
  return verifyEpilogue(kernel, anchor);
}

/// True if `reader` is a slice that has no element of the inserted box.
static bool isApart(Operation *reader, InsertOp insert) {
  auto slice = dyn_cast<SliceOp>(reader);
  if (!slice || insert.getWhole().getType() != insert.getType())
    return false;
  for (auto [first, step, count, start, size] :
       llvm::zip(slice.getStarts().getValues(), slice.getSteps().getValues(),
                 shapeOf(slice.getType()), insert.getStarts().getValues(),
                 shapeOf(insert.getPart().getType())))
    if (step == 1 && (provablyAtMost(first + count, start) ||
                      provablyAtMost(start + size, first)))
      return true;
  return false;
}

static LogicalResult verifyReuse(KernelOp kernel) {
  Value reused;
  if (kernel.getReused())
    reused = kernel.getBody()->getArgument(*kernel.getReused());
  if (auto insert = kernel.getYielded().getDefiningOp<InsertOp>()) {
    if (insert.getWhole() != reused)
      return kernel.emitOpError("must reuse the operand that it inserts into");
    if (reused && (insert.getPart() == reused ||
                   !llvm::all_of(reused.getUsers(), [&](Operation *user) {
                     return user == insert || isApart(user, insert);
                   })))
      return kernel.emitOpError("may read the elements that it overwrites");
    return success();
  }
  auto scatter = kernel.getYielded().getDefiningOp<ScatterOp>();
  if (reused && !(scatter && isOnlyReshapeOf(scatter.getInput(), reused)))
    return kernel.emitOpError(
        "can reuse only an operand that it inserts or scatters into");
  return success();
}

static LogicalResult verifyResults(KernelOp kernel) {
  if (kernel.getPlaces() &&
      kernel.getPlacesAttr().size() != kernel.getNumResults())
    return kernel.emitOpError("needs one place for each result");
  if (kernel.getReused() >= kernel.getNumOperands())
    return kernel.emitOpError("reuses an operand that it does not have");
  for (Tensor byproduct : kernel.getByproducts()) {
    if (byproduct.shape() != shapeOf(kernel.getType()))
      return kernel.emitOpError("has results of different shapes");
    if (kernel.getReused() || findPlace(byproduct, PlaceKind::Operand))
      return kernel.emitOpError("cannot reuse memory and have several results");
  }
  return success();
}

LogicalResult KernelOp::verifyRegions() {
  if (failed(verifyResults(*this)))
    return failure();
  if (getRegion().empty() != bool(getFunction()) ||
      (getFunction() &&
       !(getNodes() && getTraffic() && getTraffic()->getValues().size() == 2)))
    return emitOpError("needs a body, or else a function, nodes and traffic");
  if (getFunction())
    return success();

  Block &body = *getBody();
  if (!llvm::equal(body.getArgumentTypes(), getInputs().getTypes()) ||
      body.empty() || !isa<YieldOp>(body.back()) ||
      !llvm::equal(getAllYielded().getTypes(), getResultTypes()))
    return emitOpError("has a body that does not fit its operands and result");
  if (llvm::count_if(body, [](Operation &op) { return isAnchor(&op); }) > 1)
    return emitOpError("has more than one anchor");
  for (Operation &op : body.without_terminator())
    if (failed(verifyMember(*this, &op)))
      return failure();
  AnchorOpInterface anchor = getAnchor();
  if (failed(verifyReuse(*this)) ||
      (anchor && failed(verifyAnchor(*this, anchor))))
    return failure();

  SmallVector<Emitter> emitters =
      anchor ? anchor.getEmitters()
             : SmallVector<Emitter>{Emitter::Loops, Emitter::Transposition};
  if (getSchedule() &&
      !llvm::is_contained(emitters, getSchedule()->getEmitter()))
    return emitOpError("cannot have the emitter '")
           << stringifyEmitter(getSchedule()->getEmitter()) << "', only "
           << llvm::join(llvm::map_range(emitters, stringifyEmitter), " or ");
  return success();
}

LogicalResult InsertOp::verify() {
  Shape part = shapeOf(getPart().getType()), whole = shapeOf(getType());
  ArrayRef<Dim> starts = getStarts().getValues();
  if (!llvm::all_equal({part.size(), whole.size(), starts.size()}))
    return emitOpError("expected a start for each axis");
  if (!isProvablyInside(starts, part, whole))
    return emitOpError("may write outside its result");
  if (getWhole() &&
      isLess(product(whole), Tensor(getWhole()).numElements()) == 1)
    return emitOpError("has a result that is smaller than what it keeps");
  return success();
}

} // namespace oc::nn
