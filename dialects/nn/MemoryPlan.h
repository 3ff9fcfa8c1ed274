// Which memory a value is in, for how long, and whether a plan respects that.

#pragma once

#include "dialects/nn/Ops.h"

#include "llvm/ADT/MapVector.h"

namespace oc::nn {

/// The value that brought the memory which `value` is in. Reshapes, and kernels
/// that reuse an operand, bring none.
Value storageOf(Value value);

/// True if a kernel in `block` may overwrite `storage`: it comes from a kernel
/// there, or is the state of the loop whose body that is.
bool isOwnedBy(Value storage, Block *block);

/// For each kernel with memory of its own, the last op in its block to use it.
llvm::MapVector<KernelOp, Operation *> findLastUsers(Block &body);

/// Checks that every kernel has a place, and that no value is overwritten while
/// it is needed. The ops need not have been verified.
LogicalResult verifyMemoryPlan(Block &body);

} // namespace oc::nn
