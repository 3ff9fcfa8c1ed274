#include "passes/codegen/entry/EntryEmitter.h"

#include "dialects/nn/MemoryPlan.h"
#include "dialects/nn/Queries.h"
#include "passes/memory/Arena.h"

#include "llvm/ADT/StringExtras.h"

#include <set>

namespace oc::codegen {

using namespace nn;

EntryEmitter::EntryEmitter(func::FuncOp model, ArrayRef<State> states,
                           func::FuncOp entry)
    : model(model), states(states), functions(model->getParentOp()),
      code(entry, Cpu::baseline(), /*lanes=*/1), space(code),
      bufferType(rt::BufferType::get(model.getContext())) {
  space.watchOverflow = std::bind_front(&EntryEmitter::watchOverflow, this);
  space.defineUnknown = std::bind_front(&EntryEmitter::reportUnknown, this);
}

SmallVector<Value> EntryEmitter::evaluate(ArrayRef<Dim> dims) {
  return llvm::map_to_vector(
      dims, [&](const Dim &dim) { return space.evaluate(dim).value(); });
}

Value EntryEmitter::bytesOf(Value tensor) {
  return space.evaluate(byteSize(tensor.getType())).value();
}

void EntryEmitter::layOutArena() {
  model.walk([&](KernelOp kernel) {
    for (Value result : kernel.getResults())
      if (std::optional<uint64_t> slot = findPlace(result, PlaceKind::Slot);
          slot && isReservedLate(result))
        blockCount = std::max(blockCount, *slot + 1);
  });
  auto demands = arenaDemands(model);
  if (demands.empty())
    return;

  auto bytes = [&](const Dim &size) {
    // As an unsigned number, a size that has wrapped wins, and is refused.
    return Lanes(code, space.evaluate(size).value(), /*isUnsigned=*/true);
  };
  SmallVector<Value> sizes;
  SmallVector<Attribute> nodes;
  std::set<Dim, DimOrder> seen;
  Lanes record = bytes(0), culprit = space.evaluate(0);
  for (const auto &[slot, candidates] : demands) {
    Lanes largest = bytes(0);
    for (const auto &[size, loc] : candidates) {
      code.setLoc(loc);
      largest = maximum(bytes(size), largest);
      if (!seen.insert(size).second)
        continue;
      culprit = select(record < bytes(size), nodes.size(), culprit);
      record = maximum(bytes(size), record);
      nodes.push_back(code.getStringAttr(describeNode(loc)));
    }
    sizes.push_back(largest.value());
  }
  auto arena =
      rt::ArenaOp::create(code, SmallVector<Type>(sizes.size(), bufferType),
                          sizes, culprit.value(), code.getArrayAttr(nodes));
  for (auto [slot, buffer] :
       llvm::zip_equal(llvm::make_first_range(demands), arena.getSlots()))
    arenaSlots[slot] = buffer;
}

Value EntryEmitter::placeResult(KernelOp kernel, Value result) {
  if (std::optional<uint64_t> number = kernel.getReused()) {
    Value reused = kernel.getOperand(*number);
    return byteSize(reused.getType()) == byteSize(kernel.getType())
               ? buffers.at(reused)
               : growState(kernel);
  }
  if (std::optional<uint64_t> output = findPlace(result, PlaceKind::Output))
    return kernel->getParentOp() == model
               ? reserveOutput(*output)
               : makeRoom(destinations[kernel->getBlock()][*output], result);
  uint64_t slot = findPlace(result, PlaceKind::Slot).value_or(0);
  if (isReservedLate(result))
    return rt::ReserveOp::create(code, bufferType, slot, bytesOf(result));
  return arenaSlots.at(slot);
}

LogicalResult EntryEmitter::emitLaunch(KernelOp kernel) {
  Operation *function = functionOf(kernel);
  auto declared = [&](StringRef name) {
    auto list = function ? function->getAttrOfType<DimsAttr>(name) : nullptr;
    return list ? list.getValues() : ArrayRef<Dim>();
  };
  ArrayRef<Dim> formal = declared(rt::RTDialect::sizesAttrName),
                actual = kernel.getSizes() ? kernel.getSizesAttr().getValues()
                                           : formal;
  auto listed = [&](StringRef name) {
    return evaluate(llvm::map_to_vector(declared(name), [&](const Dim &value) {
      return !kernel.getSizes()
                 ? value
                 : value.substitute([&](const AtomRef &symbol) {
                     size_t number =
                         llvm::find(formal, Dim(symbol)) - formal.begin();
                     return number < actual.size() ? actual[number]
                                                   : Dim(symbol);
                   });
    }));
  };
  Value kept = prepareUpdate(kernel);
  SmallVector<Value> written;
  for (Value result : kernel.getResults()) {
    Value buffer = placeResult(kernel, result);
    buffers[result] = buffer;
    written.push_back(bytesOf(result));
  }
  // A kernel cannot fail, so any overflow in its integers is caught here.
  listed(rt::RTDialect::integersAttrName);
  SmallVector<Value> demands = listed(rt::RTDialect::demandsAttrName);
  if (demands.size() != 5)
    return kernel.emitOpError(
        "has no loops; run nn-outline-kernels and nn-emit-kernels");

  SmallVector<Value> operands = llvm::map_to_vector(
      llvm::concat<Value>(kernel.getInputs(), kernel.getResults()),
      [&](Value tensor) { return buffers.at(tensor); });
  if (std::optional<uint64_t> reused = kernel.getReused())
    kept = bytesOf(kernel.getOperand(*reused));
  else if (function->hasAttr(rt::RTDialect::partialAttrName))
    kept = space.evaluate(0).value();
  SmallVector<Value> sizes = listed(rt::RTDialect::sizesAttrName),
                     traffic = evaluate(kernel.getTrafficAttr().getValues());
  rt::LaunchOp::create(code, kernel.getFunctionAttr().getValue(), operands,
                       sizes, demands[0], demands[1], demands[2], written, kept,
                       llvm::join(kernel.getNodeNames(), ", "), demands[3],
                       demands[4], traffic[0], traffic[1]);
  return success();
}

/// The layers of a decoder each read one length, and the first tells the sizes
/// of all their caches.
void EntryEmitter::emitBinding(BindDimOp op) {
  if (emittedBindings.contains(op))
    return;
  Lanes value(code, rt::ReadOp::create(code, code.getIndexType(),
                                       buffers.at(op.getInput())));
  for (Operation *user : op.getInput().getUsers())
    if (auto same = dyn_cast<BindDimOp>(user);
        same && same->getBlock() == op->getBlock()) {
      space.define(Dim::data(same.getSymbol()), value);
      emittedBindings.insert(same);
    }
}

LogicalResult EntryEmitter::emitOp(Operation *op) {
  if (auto kernel = dyn_cast<KernelOp>(op))
    return emitLaunch(kernel);
  if (auto loop = dyn_cast<LoopOp>(op))
    return emitLoop(loop);
  if (auto branches = dyn_cast<IfOp>(op))
    return emitIf(branches);
  if (auto constant = dyn_cast<ConstantOp>(op)) {
    buffers[constant] =
        rt::WeightOp::create(code, bufferType, constant.getValue());
  } else if (auto reshape = dyn_cast<ReshapeOp>(op)) {
    Value buffer = buffers.at(reshape.getInput());
    buffers[reshape] = buffer;
  } else if (auto bind = dyn_cast<BindDimOp>(op)) {
    emitBinding(bind);
  } else if (auto key = dyn_cast<BindKeyOp>(op)) {
    space.define(
        Dim::data(key.getSymbol()),
        {code, rt::RandomKeyOp::create(code, code.getIndexType(),
                                       key.getStream(), key.getOwnSeed())});
  } else if (auto call = dyn_cast<CallOp>(op)) {
    emitCall(call);
  } else if (auto check = dyn_cast<CheckOp>(op)) {
    if (!isEarly(check))
      emitCheck(check);
  } else if (isa<func::ReturnOp>(op)) {
    for (unsigned number : llvm::seq(op->getNumOperands()))
      shapeOutput(number);
    func::ReturnOp::create(code);
  } else if (!isa<ExitOp>(op)) {
    return op->emitOpError("is outside any kernel; run nn-fuse");
  }
  return success();
}

LogicalResult EntryEmitter::emitOps(Block &block) {
  for (Operation &op : block) {
    code.setLoc(op.getLoc());
    if (failed(emitOp(&op)))
      return failure();
    spareBlocks.append(blocksFreedBy.lookup(&op));
  }
  return success();
}

LogicalResult EntryEmitter::emit() {
  findTies();
  bindInputs();
  for (CheckOp check : model.getOps<CheckOp>()) {
    code.setLoc(check.getLoc());
    if (isEarly(check))
      emitCheck(check);
  }
  code.setLoc(model.getLoc());
  layOutArena();
  return failure(failed(emitOps(model.front())) || hasUnknownSymbol);
}

} // namespace oc::codegen
