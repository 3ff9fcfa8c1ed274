// Decides which results go through memory. Every other op is computed inside
// the kernels that use it.

#pragma once

#include "dialects/Namespaces.h"

#include "mlir/IR/Block.h"
#include "llvm/ADT/DenseSet.h"

namespace oc {

/// True for an op that a kernel can hold.
inline bool isTensorOp(Operation *op) {
  return op->getNumResults() == 1 && op->getNumRegions() == 0;
}

/// The ops of `block` that are computed inside their users' kernels. With
/// `plain`, these are only the ones that it would be wrong to copy: broadcasts
/// and uniform constants.
DenseSet<Operation *> planFusion(Block &block, bool plain);

} // namespace oc
