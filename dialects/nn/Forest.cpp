// The rules of the ops for trees.

#include "dialects/nn/Ops.h"

namespace oc::nn {

/// The operands after the first are tables, of which `keys` has the input's.
static LogicalResult verifyTables(Operation *op, Reduction kind, Tensor keys) {
  Tensor input = op->getOperand(0), result = op->getResult(0);
  if (kind == Reduction::Product)
    return op->emitOpError("expected sum, min or max");
  if (input.size(0) != result.size(0) || !result.size(1).isConstant())
    return op->emitOpError("expected a fixed number of targets for each row");
  if (!llvm::all_of(op->getOperands().drop_front(),
                    [](Tensor table) { return table.type().hasStaticShape(); }))
    return op->emitOpError("expected tables of fixed sizes");
  if (byteWidth(keys.elementType()) != byteWidth(input.elementType()))
    return op->emitOpError("expected keys as wide as the input's elements");
  return success();
}

LogicalResult ForestOp::verify() {
  if (Tensor(getNodes()).size(1) != 5)
    return emitOpError("expected five numbers for each node");
  if (Tensor(getStarts()).size(0) != Tensor(getValues()).size(0))
    return emitOpError("expected a start for each row of values");
  return verifyTables(*this, getKind(), getBounds());
}

LogicalResult PackedForestOp::verify() {
  return verifyTables(*this, getKind(), getCuts());
}

} // namespace oc::nn
