// The ops of the `nn` dialect. The `.td` files beside this one specify them.

#pragma once

#include "dialects/nn/Dialect.h"
#include "dialects/nn/Tensor.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace oc::nn {

template <typename Op>
struct Pointwise : OpTrait::TraitBase<Op, Pointwise> {};

/// How a kernel reads a value, from the most freedom to the least.
enum class Access : uint8_t {
  /// Each element about once, so it may be computed on the spot.
  Once,
  /// Elements many times, but singly, so any view is free.
  Singly,
  /// Elements many times, so only views that keep rows intact are free.
  Repeated,
  /// Rows by their addresses, which only such views of an operand have.
  Address,
  /// As an operand of the kernel.
  Memory,
};

} // namespace oc::nn

#include "dialects/nn/Interfaces.h.inc"

#define GET_OP_CLASSES
#include "dialects/nn/Ops.h.inc"

namespace oc::nn {

inline bool isPointwise(Operation *op) { return op->hasTrait<Pointwise>(); }
inline bool isAnchor(Operation *op) { return isa<AnchorOpInterface>(op); }

} // namespace oc::nn
