// The outputs' memory and shapes in the entry function.
//
// An output is tied to an input if its kernel can update that input where it
// lies. Before the first such kernel runs, all outputs are reserved whose sizes
// are known, so that a call with a wrong buffer fails with its inputs whole.

#include "dialects/nn/MemoryPlan.h"
#include "dialects/nn/Queries.h"
#include "passes/codegen/entry/EntryEmitter.h"
#include "passes/memory/InPlace.h"

namespace oc::codegen {

using namespace nn;

const State *EntryEmitter::findState(size_t number, size_t count) const {
  return count - number <= states.size()
             ? &states[states.size() - (count - number)]
             : nullptr;
}

Shape EntryEmitter::outputShape(unsigned number) {
  Shape shape = shapeOf(model.getResultTypes()[number]);
  if (const State *state = findState(number, model.getNumResults());
      state && state->isAppended())
    return join(shape, state->nextLength);
  auto rank =
      model.getResultAttrOfType<DimsAttr>(number, NNDialect::rankAttrName);
  if (!rank || rank.getValues().empty())
    return shape;
  Dim omitted = std::ssize(shape) - rank.getValues().front();
  for (int64_t axis : axisRange(0, std::ssize(shape)))
    shape[axis] = choose(isLess(axis, omitted), -1, shape[axis]);
  return shape;
}

Operation *EntryEmitter::functionOf(KernelOp kernel) {
  return kernel.getFunction()
             ? functions.lookup(kernel.getFunctionAttr().getAttr())
             : nullptr;
}

OpOperand *EntryEmitter::updatedOperand(KernelOp kernel) {
  Operation *function = functionOf(kernel);
  auto number =
      function
          ? function->getAttrOfType<IntegerAttr>(rt::RTDialect::updatesAttrName)
          : nullptr;
  return number && number.getValue().ult(kernel.getNumOperands())
             ? &kernel->getOpOperand(number.getValue().getZExtValue())
             : nullptr;
}

void EntryEmitter::findTies() {
  for (auto [number, value] :
       llvm::enumerate(model.front().back().getOperands())) {
    Output &output = outputs.emplace_back(storageOf(value));
    auto kernel = stripReshapes(value).getDefiningOp<KernelOp>();
    OpOperand *updated = kernel ? updatedOperand(kernel) : nullptr;
    const State *state = findState(number, model.getNumResults());
    // The other readers of a state take only the rows that it had.
    if (updated && (isLastUse(*updated) || (state && state->keepsRows)))
      output.tie = dyn_cast<BlockArgument>(stripReshapes(updated->get()));
  }
}

SmallVector<int64_t> EntryEmitter::getTies() const {
  return llvm::map_to_vector(outputs, [](const Output &output) -> int64_t {
    return output.tie ? int64_t(output.tie.getArgNumber()) : -1;
  });
}

bool EntryEmitter::isDefined(ArrayRef<Dim> sizes) const {
  bool are = true;
  for (const Dim &size : sizes)
    size.forEachSymbol(
        [&](const AtomRef &symbol) { are &= space.isDefined(Dim(symbol)); });
  return are;
}

void EntryEmitter::shapeOutput(unsigned number) {
  if (!std::exchange(outputs[number].isShaped, true))
    rt::OutputShapeOp::create(code, number, evaluate(outputShape(number)));
}

void EntryEmitter::rebind(Value tensor, Value buffer) {
  buffers[tensor] = buffer;
  for (Operation *user : tensor.getUsers())
    if (isa<ReshapeOp>(user))
      rebind(user->getResult(0), buffer);
}

Value EntryEmitter::reserveOutput(unsigned number) {
  Output &output = outputs[number];
  if (output.buffer)
    return output.buffer;
  Location current = code.getLoc();
  code.setLoc(output.storage.getLoc());
  // Sizes that depend on data may not be known or checked until later.
  if (Shape shape = outputShape(number);
      shape == shapeOf(output.storage.getType()) ||
      (output.tie && isDefined(shape)) ||
      llvm::none_of(shape, std::mem_fn(&Dim::dependsOnData)))
    shapeOutput(number);
  output.buffer =
      rt::OutputOp::create(code, bufferType, number, bytesOf(output.storage));
  if (output.tie)
    rebind(output.tie,
           rt::InputOp::create(code, bufferType, output.tie.getArgNumber()));
  code.setLoc(current);
  return output.buffer;
}

void EntryEmitter::reserveKnownOutputs() {
  for (auto [number, output] : llvm::enumerate(outputs)) {
    if (output.buffer)
      continue;
    Shape shape = shapeOf(output.storage.getType());
    if (output.tie ? isDefined(shape)
                   : llvm::none_of(shape, std::mem_fn(&Dim::dependsOnData)))
      reserveOutput(number);
  }
}

Value EntryEmitter::prepareUpdate(KernelOp kernel) {
  OpOperand *updated = updatedOperand(kernel);
  if (!updated)
    return nullptr;
  std::optional<uint64_t> number =
      findPlace(kernel.getResult(), PlaceKind::Output);
  if (kernel->getParentOp() != model || !number || !outputs[*number].tie) {
    space.redefine(inPlaceSymbol(), space.evaluate(0));
    return nullptr;
  }
  reserveKnownOutputs();
  Value result = reserveOutput(*number);
  space.redefine(
      inPlaceSymbol(),
      {code, rt::SameOp::create(code, code.getIndexType(),
                                buffers.at(updated->get()), result)});
  return select(space.isTrue(isInPlace()), Lanes(code, bytesOf(updated->get())),
                -1)
      .value();
}

} // namespace oc::codegen
