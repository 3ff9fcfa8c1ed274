#include "passes/codegen/KernelSharing.h"

#include "dialects/nn/Queries.h"

#include <map>

namespace oc::codegen {

using namespace nn;

/// A wider integer may be a divisor, whose code is far quicker if it is known.
static bool isPassable(Operation *op) {
  auto constant = dyn_cast<ConstantOp>(op);
  if (!constant || constant.getType().getNumElements() != 1)
    return false;
  Type element = constant.getType().getElementType();
  return element.isF32() || element.isInteger(8);
}

static Structure describe(KernelOp kernel, ArrayRef<Dim> symbols,
                          bool withScalars) {
  Structure key{kernel.getNumOperands(),
                kernel.getReused().value_or(UINTPTR_MAX)};
  auto add = [&](auto uniqued) {
    key.push_back(reinterpret_cast<uintptr_t>(uniqued.getAsOpaquePointer()));
  };
  auto numbered = [&](const AtomRef &symbol) {
    auto number = llvm::find(symbols, Dim(symbol)) - symbols.begin();
    return Dim(Atom::get(symbol->kind, std::to_string(number), {}));
  };
  auto addSizes = [&](ArrayRef<Dim> sizes) {
    add(DimsAttr::get(kernel.getContext(),
                      llvm::map_to_vector(sizes, [&](const Dim &size) {
                        return size.substitute(numbered);
                      })));
  };
  add(kernel.getScheduleAttr());
  DenseMap<Value, uintptr_t> numbers;
  auto define = [&](Tensor value) {
    numbers.try_emplace(value, numbers.size());
    add(value.elementType());
    addSizes(value.shape());
  };
  for (Value argument : kernel.getBody()->getArguments())
    define(argument);
  for (Operation &op : *kernel.getBody()) {
    add(op.getName());
    for (NamedAttribute attribute : op.getAttrDictionary()) {
      add(attribute.getName());
      if (auto sizes = dyn_cast<DimsAttr>(attribute.getValue()))
        addSizes(sizes.getValues());
      else if (withScalars || !isPassable(&op))
        add(attribute.getValue());
    }
    key.push_back(op.getNumOperands());
    for (Value operand : op.getOperands())
      key.push_back(numbers.at(operand));
    for (Value result : op.getResults())
      define(result);
  }
  return key;
}

Structure structureOf(KernelOp kernel, ArrayRef<Dim> symbols) {
  return describe(kernel, symbols, /*withScalars=*/true);
}

static void collectInOrder(Value value, SetVector<Value> &order) {
  if (order.contains(value))
    return;
  if (Operation *op = value.getDefiningOp())
    for (Value operand : op->getOperands())
      collectInOrder(operand, order);
  order.insert(value);
}

void sortBody(KernelOp kernel) {
  Block *body = kernel.getBody();
  SetVector<Value> order;
  for (Value yielded : kernel.getAllYielded())
    collectInOrder(yielded, order);
  order.insert_range(body->getArguments());

  std::optional<uint64_t> reused = kernel.getReused();
  SmallVector<Value> operands;
  for (Value value : order) {
    if (Operation *op = value.getDefiningOp()) {
      op->moveBefore(&body->back());
      continue;
    }
    unsigned number = cast<BlockArgument>(value).getArgNumber();
    if (number == reused)
      kernel.setReused(operands.size());
    operands.push_back(kernel.getOperand(number));
    value.replaceAllUsesWith(
        body->addArgument(value.getType(), value.getLoc()));
  }
  body->eraseArguments(0, operands.size());
  kernel->setOperands(operands);
}

static void pass(ConstantOp constant) {
  auto kernel = cast<KernelOp>(constant->getParentOp());
  constant.replaceAllUsesWith(
      kernel.getBody()->addArgument(constant.getType(), constant.getLoc()));
  constant->moveBefore(kernel);
  kernel.getInputsMutable().append(constant.getResult());
}

void passScalars(ArrayRef<KernelOp> kernels) {
  using Scalars = SmallVector<ConstantOp>;
  std::map<Structure, SmallVector<Scalars, 0>> groups;
  for (KernelOp kernel : kernels) {
    Scalars scalars =
        llvm::filter_to_vector(kernel.getOps<ConstantOp>(), isPassable);
    if (!scalars.empty())
      groups[describe(kernel, usedSymbols(kernel), /*withScalars=*/false)]
          .push_back(scalars);
  }
  for (ArrayRef<Scalars> group : llvm::make_second_range(groups)) {
    for (size_t number : llvm::seq(group.front().size())) {
      auto column = llvm::map_to_vector(
          group, [&](const Scalars &scalars) { return scalars[number]; });
      if (!llvm::all_equal(llvm::map_to_vector(
              column, [](ConstantOp op) { return op.getValue(); })))
        llvm::for_each(column, pass);
    }
  }
}

} // namespace oc::codegen
