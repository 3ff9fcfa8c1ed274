// Which memory a value is in, for how long, and whether a plan respects that.

#pragma once

#include "dialects/nn/Ops.h"

#include "llvm/ADT/MapVector.h"

namespace oc::nn {

/// The number of the place of `value`, if a kernel puts it in one of that kind.
std::optional<uint64_t> findPlace(Value value, PlaceKind kind);

/// False if the memory of a kernel's `result` can be laid out when a call
/// starts: its size depends on no data, and no control flow is around it.
bool isReservedLate(Value result);

/// True if the box of shape `part` at `starts` lies in `whole`, for any sizes.
bool isProvablyInside(ArrayRef<Dim> starts, ArrayRef<Dim> part,
                      ArrayRef<Dim> whole);

/// The value that brought the memory which `value` is in. Reshapes, and kernels
/// that reuse an operand, bring none.
Value storageOf(Value value);

/// True if a kernel in `block` may overwrite `storage`: it comes from a kernel
/// there, or is the state of the loop whose body that is.
bool isOwnedBy(Value storage, Block *block);

/// For each result of a kernel or a loop that has memory of its own, the last
/// op in its block to need it.
llvm::MapVector<Value, Operation *> findLastUsers(Block &body);

/// Checks that every kernel has a place, and that no value is overwritten while
/// it is needed. The ops need not have been verified.
LogicalResult verifyMemoryPlan(Block &body);

} // namespace oc::nn
