// Decides which results go through memory. Every other op is computed inside
// the kernels that use it.

#pragma once

#include "dialects/nn/Ops.h"

#include "mlir/IR/Block.h"
#include "llvm/ADT/DenseSet.h"

namespace oc {

/// True for an op that a kernel can hold.
inline bool isTensorOp(Operation *op) {
  return op->getNumResults() == 1 && op->getNumRegions() == 0 &&
         !isa<nn::CallOp>(op);
}

struct FusionPlan {
  /// The ops that are computed inside their users' kernels.
  DenseSet<Operation *> inlined;
  /// Why each other tensor op's result is stored.
  DenseMap<Operation *, StringRef> reasons;
};

/// With `plain`, only what it would be wrong to copy is inlined: broadcasts and
/// uniform constants.
FusionPlan planFusion(Block &block, bool plain);

} // namespace oc
