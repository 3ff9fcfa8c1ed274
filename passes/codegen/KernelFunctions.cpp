#include "passes/codegen/KernelFunctions.h"

#include "dialects/nn/Queries.h"
#include "passes/codegen/Schedules.h"

namespace oc::codegen {

using namespace nn;

/// Equal for kernels that differ only in their operands and locations.
static SmallVector<uintptr_t> structureOf(KernelOp kernel) {
  SmallVector<uintptr_t> key{kernel.getNumOperands()};
  auto add = [&](auto uniqued) {
    key.push_back(reinterpret_cast<uintptr_t>(uniqued.getAsOpaquePointer()));
  };
  DenseMap<Value, uintptr_t> numbers;
  auto define = [&](Value value) {
    numbers.try_emplace(value, numbers.size());
    add(value.getType());
  };
  llvm::for_each(kernel.getBody()->getArguments(), define);
  for (Operation &op : *kernel.getBody()) {
    add(op.getName());
    add(op.getAttrDictionary());
    key.push_back(op.getNumOperands());
    for (Value operand : op.getOperands())
      key.push_back(numbers.at(operand));
    llvm::for_each(op.getResults(), define);
  }
  return key;
}

KernelFunction KernelFunctions::generate(KernelOp op) {
  auto builder = OpBuilder::atBlockEnd(module.getBody());
  SmallVector<Dim> symbols = usedSymbols(op);
  SmallVector<Type> arguments;
  for (Tensor operand : op.getInputs())
    arguments.push_back(Buffer::memrefType(operand.elementType()));
  arguments.push_back(Buffer::memrefType(op.getType().getElementType()));
  arguments.append(symbols.size(), builder.getIndexType());
  arguments.push_back(Buffer::memrefType(builder.getI8Type()));
  arguments.append(2, builder.getIndexType());

  Operation *anchor = op.getAnchor();
  std::string name = llvm::formatv(
      "{0}_{1}", anchor ? anchor->getName().stripDialect() : "elements",
      functions.size());
  auto function = func::FuncOp::create(builder, op.getLoc(), name,
                                       builder.getFunctionType(arguments, {}));
  function.setPrivate();
  function.addEntryBlock();

  Tensor domain = anchor ? anchor->getResult(0) : op.getYielded();
  int64_t laneBytes = std::max<int64_t>(byteWidth(domain.elementType()), 4);
  KernelEmitter kernel(op, function, symbols, target,
                       plain ? 1 : target.vectorBytes / laneBytes);
  if (domain.numElements() != 0)
    emitSchedule(kernel, plain);
  return {function, symbols, kernel.close()};
}

const KernelFunction &KernelFunctions::get(KernelOp kernel) {
  SmallVector<uintptr_t> key = structureOf(kernel);
  auto found = functions.find(key);
  if (found == functions.end())
    found = functions.emplace(std::move(key), generate(kernel)).first;
  return found->second;
}

} // namespace oc::codegen
