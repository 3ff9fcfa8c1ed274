// Branches and loops in the entry function.
//
// Each of their results has two of the context's blocks. The first holds it. A
// loop's next state is written to the second, as it may be computed from the
// first, and then the two are swapped. State that is updated in place stays
// put. Loops that only collect, as those over bands do, share their blocks.

#include "dialects/nn/MemoryPlan.h"
#include "passes/codegen/entry/EntryEmitter.h"

namespace oc::codegen {

using namespace nn;

Value EntryEmitter::makeRoom(const Destination &destination, Value tensor) {
  return rt::ExtendOp::create(code, bufferType, destination.block,
                              destination.offset.value(), bytesOf(tensor));
}

/// Copies `tensor` there.
void EntryEmitter::deliver(Value tensor, const Destination &destination) {
  auto node = code.getLoc()->findInstanceOf<NameLoc>();
  rt::CopyOp::create(code, buffers.at(tensor), makeRoom(destination, tensor),
                     bytesOf(tensor), node ? node.getName().getValue() : "");
}

/// True if the kernel that computes this result of a body has put it in place.
static bool isDelivered(OpOperand &result) {
  Value storage = storageOf(result.get());
  return findPlace(storage, PlaceKind::Output) &&
         storage.getParentBlock() == result.getOwner()->getBlock();
}

/// For a kernel that reuses a loop's state, and has a larger result.
Value EntryEmitter::growState(KernelOp kernel) {
  Value reused = kernel.getOperand(kernel.getReused().value_or(0));
  auto state = cast<BlockArgument>(storageOf(reused));
  uint64_t block =
      destinations[state.getOwner()][state.getArgNumber()].block - 1;
  Dim kept = byteSize(reused.getType());
  rt::ExtendOp::create(
      code, bufferType, block, bytesOf(reused),
      space.evaluate(byteSize(kernel.getType()) - kept).value());
  return buffers[reused] = rt::BlockOp::create(code, bufferType, block);
}

void EntryEmitter::bindBlocks(uint64_t firstBlock, ValueRange tensors) {
  for (auto [i, tensor] : llvm::enumerate(tensors))
    buffers[tensor] = rt::BlockOp::create(code, bufferType, firstBlock + 2 * i);
}

void EntryEmitter::defineSymbols(ArrayAttr names, ArrayRef<Lanes> values) {
  for (auto [name, value] :
       llvm::zip(names.getAsValueRange<StringAttr>(), values))
    space.redefine(Dim::data(name), value);
}

LogicalResult EntryEmitter::emitIf(IfOp op) {
  uint64_t firstBlock =
      std::exchange(blockCount, blockCount + 2 * op.getNumResults());
  SmallVector<Destination> results;
  for (size_t i = 0; i < op.getNumResults(); ++i)
    results.push_back({firstBlock + 2 * i, space.evaluate(0)});
  SmallVector<Lanes> values(op.getSymbols().size(), space.evaluate(0));
  Lanes holds = space.isTrue(op.getCondition().getValues().front());
  LogicalResult status = success();
  for (Region *region : op.getRegions()) {
    destinations[&region->front()] = results;
    code.when(region == &op.getIfTrue() ? holds : ~holds, values, [&] {
      if (failed(status) || failed(status = emitOps(region->front())))
        return;
      auto exit = cast<ExitOp>(region->front().back());
      for (auto [result, destination] :
           llvm::zip(exit->getOpOperands(), results))
        if (!isDelivered(result))
          deliver(result.get(), destination);
      for (auto [value, given] :
           llvm::zip(values, exit.getValues().getValues()))
        value = space.evaluate(given);
    });
  }
  defineSymbols(op.getSymbols(), values);
  bindBlocks(firstBlock, op.getResults());
  return status;
}

uint64_t EntryEmitter::takeBlocks(LoopOp loop) {
  bool onlyCollects = loop.getInits().empty() && loop.getNumResults() == 1;
  uint64_t first =
      onlyCollects && !spareBlocks.empty()
          ? spareBlocks.pop_back_val()
          : std::exchange(blockCount, blockCount + 2 * loop.getNumResults());
  if (!onlyCollects)
    return first;
  if (lastUsers.empty())
    lastUsers = findLastUsers(model.front());
  blocksFreedBy[lastUsers.lookup(loop.getResult(0))].push_back(first);
  return first;
}

LogicalResult EntryEmitter::emitLoop(LoopOp loop) {
  Block *body = loop.getBody();
  auto exit = cast<ExitOp>(body->back());
  size_t stateCount = loop.getInits().size();
  uint64_t firstBlock = takeBlocks(loop);
  for (auto [i, init] : llvm::enumerate(loop.getInits()))
    deliver(init, {firstBlock + 2 * i, space.evaluate(0)});

  // The symbols are carried, and then the length of each further result.
  SmallVector<Lanes> carried;
  for (const Dim &start : loop.getStarts().getValues())
    carried.push_back(space.evaluate(start));
  carried.append(loop.getNumResults() - stateCount, space.evaluate(0));
  auto lengthOf = [&](size_t result) -> Lanes & {
    return carried[loop.getSymbols().size() + result - stateCount];
  };
  auto condition = [&] {
    defineSymbols(loop.getSymbols(), carried);
    return space.isTrue(loop.getCondition().getValues().front());
  };
  LogicalResult status = success();
  code.loopWhile(carried, condition, [&] {
    rt::PollOp::create(code);
    defineSymbols(loop.getSymbols(), carried);
    bindBlocks(firstBlock, body->getArguments());
    SmallVector<Destination> results;
    for (size_t i = 0; i < loop.getNumResults(); ++i)
      results.push_back(
          i < stateCount
              ? Destination{firstBlock + 2 * i + 1, space.evaluate(0)}
              : Destination{firstBlock + 2 * i, lengthOf(i)});
    destinations[body] = results;
    if (failed(status = emitOps(*body)))
      return;

    SmallVector<uint64_t> swapped;
    for (auto [i, result] : llvm::enumerate(exit->getOpOperands())) {
      if (i < stateCount && storageOf(result.get()) == body->getArgument(i))
        continue;
      if (!isDelivered(result))
        deliver(result.get(), results[i]);
      if (i < stateCount)
        swapped.push_back(results[i].block);
      else
        lengthOf(i) = lengthOf(i) + Lanes(code, bytesOf(result.get()));
    }
    for (uint64_t block : swapped)
      rt::SwapOp::create(code, block);
    for (auto [value, next] : llvm::zip(carried, exit.getValues().getValues()))
      value = space.evaluate(next);
  });
  defineSymbols(loop.getSymbols(), carried);
  bindBlocks(firstBlock, loop.getResults());
  return status;
}

} // namespace oc::codegen
