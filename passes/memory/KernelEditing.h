// Changes to the operands and the result of a kernel that has a body.

#pragma once

#include "dialects/nn/Ops.h"

namespace oc {

/// `body` and those of its control flow, in each of which kernels are edited.
SmallVector<Block *> allBodies(Block &body);

/// The argument for `value`, which becomes an operand if it is none.
BlockArgument argumentFor(nn::KernelOp kernel, Value value);

/// Makes `value`, which is in the body, the result.
void setYielded(nn::KernelOp kernel, Value value);

/// Erases the ops and operands that the result does not depend on.
void prune(nn::KernelOp kernel);

/// A kernel just before `kernel` that computes only `value`, which is in its
/// body.
nn::KernelOp extract(nn::KernelOp kernel, Value value);

} // namespace oc
