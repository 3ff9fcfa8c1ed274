#include "passes/memory/KernelEditing.h"

#include "dialects/nn/Queries.h"

#include "mlir/IR/IRMapping.h"

namespace oc {

using namespace nn;

SmallVector<Block *> allBodies(Block &body) {
  SmallVector<Block *> bodies{&body};
  for (Operation *op : allOps(body))
    if (isa<ExitOp>(op))
      bodies.push_back(op->getBlock());
  return bodies;
}

BlockArgument argumentFor(KernelOp kernel, Value value) {
  Block *body = kernel.getBody();
  for (BlockArgument argument : body->getArguments())
    if (kernel.getOperand(argument.getArgNumber()) == value &&
        argument.getType() == value.getType())
      return argument;
  kernel.getInputsMutable().append(value);
  return body->addArgument(value.getType(), kernel.getLoc());
}

void setYielded(KernelOp kernel, Value value) {
  kernel.getBody()->back().setOperand(0, value);
  kernel->getResult(0).setType(value.getType());
}

void prune(KernelOp kernel) {
  Block *body = kernel.getBody();
  eraseDeadOps(*body);
  BitVector unused;
  for (BlockArgument argument : body->getArguments())
    unused.push_back(argument.use_empty());
  body->eraseArguments(unused);
  kernel->eraseOperands(unused);
}

KernelOp extract(KernelOp kernel, Value value) {
  IRMapping mapping;
  auto copy = cast<KernelOp>(OpBuilder(kernel).clone(*kernel, mapping));
  setYielded(copy, mapping.lookup(value));
  prune(copy);
  return copy;
}

} // namespace oc
