#include "dialects/nn/Ops.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"

#include "dialects/nn/Interfaces.cpp.inc"

#define GET_OP_CLASSES
#include "dialects/nn/Ops.cpp.inc"

namespace oc::nn {

Operation *KernelOp::getAnchor() {
  for (Operation &op : *getBody())
    if (isAnchor(&op))
      return &op;
  return nullptr;
}

Value KernelOp::getYielded() {
  return cast<YieldOp>(getBody()->back()).getValue();
}

SmallVector<StringRef> KernelOp::getNodeNames() {
  // Constants and broadcasts are shared, so their nodes may be far away.
  SetVector<StringRef> names;
  for (Operation &op : getBody()->without_terminator())
    if (auto node = op.getLoc()->findInstanceOf<NameLoc>();
        node && !isa<ConstantOp, BroadcastOp>(op))
      names.insert(node.getName());
  return SmallVector<StringRef>(names.getArrayRef());
}

bool KernelOp::isReservedLate() {
  return byteSize(getType()).dependsOnData() ||
         isa<NNDialect>((*this)->getParentOp()->getDialect());
}

} // namespace oc::nn
