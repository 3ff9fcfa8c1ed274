// The ops of the `nn` dialect. The `.td` files beside this one specify them.

#pragma once

#include "dialects/nn/Dialect.h"
#include "dialects/nn/Tensor.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace oc::nn {

template <typename Op>
struct Pointwise : OpTrait::TraitBase<Op, Pointwise> {};

template <typename Op>
struct Anchor : OpTrait::TraitBase<Op, Anchor> {};

} // namespace oc::nn

#include "dialects/nn/Interfaces.h.inc"

#define GET_OP_CLASSES
#include "dialects/nn/Ops.h.inc"

namespace oc::nn {

inline bool isPointwise(Operation *op) { return op->hasTrait<Pointwise>(); }
inline bool isAnchor(Operation *op) { return op->hasTrait<Anchor>(); }

} // namespace oc::nn
