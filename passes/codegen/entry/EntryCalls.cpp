// Calls of operators that the program supplies. Each result has one of the
// context's blocks.

#include "dialects/nn/Queries.h"
#include "passes/codegen/entry/EntryEmitter.h"

namespace oc::codegen {

using namespace nn;

/// The `node` of an `rt.call`.
static ArrayAttr describeCall(CallOp call) {
  Builder b(call);
  auto port = [&](Attribute name, Type type) {
    return b.getArrayAttr({name, TypeAttr::get(type), b.getI64IntegerAttr(0)});
  };
  SmallVector<Attribute> inputs, outputs;
  auto operandType = call->operand_type_begin();
  for (StringAttr name : call.getInputNames().getAsRange<StringAttr>())
    inputs.push_back(
        port(name, name.empty() ? b.getNoneType() : *operandType++));
  for (auto [name, type] :
       llvm::zip_equal(call.getResultNames(), call.getResultTypes()))
    outputs.push_back(port(name, type));
  auto node = call.getLoc()->findInstanceOf<NameLoc>();
  return b.getArrayAttr({node ? node.getName() : b.getStringAttr(""),
                         call.getCalleeAttr(), call.getOpsetAttr(),
                         call.getParameters(), b.getArrayAttr(inputs),
                         b.getArrayAttr(outputs)});
}

void EntryEmitter::emitCall(CallOp call) {
  SmallVector<Value> operands;
  Shape sizes, declared;
  for (Tensor input : call.getInputs()) {
    operands.push_back(buffers.at(input));
    sizes.append(input.shape());
  }
  for (Type type : call.getResultTypes())
    declared.append(shapeOf(type));
  auto expected = llvm::map_to_vector(declared, [&](const Dim &size) {
    return call.findSymbol(size) ? Dim(-1) : size;
  });
  uint64_t firstBlock =
      std::exchange(blockCount, blockCount + call.getNumResults());
  SmallVector<Value> inputSizes = evaluate(sizes);
  auto op = rt::CallOp::create(
      code, SmallVector<Type>(declared.size(), code.getIndexType()),
      describeCall(call), firstBlock, operands, inputSizes, evaluate(expected));

  DenseMap<StringAttr, Value> decided;
  for (auto [size, given] : llvm::zip_equal(declared, op.getGiven())) {
    StringAttr symbol = call.findSymbol(size);
    if (!symbol)
      continue;
    auto [first, isNew] = decided.try_emplace(symbol, given);
    if (isNew)
      space.define(Dim::data(symbol), {code, given});
    else
      rt::CheckOp::create(
          code, (Lanes(code, first->second) == Lanes(code, given)).value(),
          prefixFor(call.getLoc()) + "the operator gave the sizes {} and {} to "
                                     "axes that are declared to be equal",
          ValueRange{first->second, given});
  }
  for (auto [number, result] : llvm::enumerate(call.getResults()))
    buffers[result] =
        rt::BlockOp::create(code, bufferType, firstBlock + number);
}

} // namespace oc::codegen
