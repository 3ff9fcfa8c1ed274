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

/// The value under any chain of reshapes, which shares its memory.
Value stripReshapes(Value value);

/// The value under any chain of views.
Value stripViews(Value value);

/// True for a cast, dequantization or `nn.fields` whose result takes more bytes
/// than its first operand.
bool isWidening(Operation *op);

/// True for a view of weights that are widened as they are read.
bool isStoredNarrow(Value value);

/// The ops of `block` and of its control flow, each after those inside it.
SmallVector<Operation *> allOps(Block &block);

/// The symbols in the types and attributes of `op` and the ops inside it, in
/// the order of their first use.
SmallVector<Dim> usedSymbols(Operation *op);

/// "node 'probs' (Softmax)" for an op that came from that ONNX node, else "".
std::string describeNode(Location loc);

/// Erases those of `allOps` that have no effect and whose results are unused.
void eraseDeadOps(Block &block);

} // namespace oc::nn
