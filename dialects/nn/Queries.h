// Questions about ops and values that the importer and the passes share.

#pragma once

#include "dialects/nn/Ops.h"

namespace oc::nn {

/// The value under any chain of reshapes, which shares its memory.
Value stripReshapes(Value value);

/// True if `value` is `source` or a reshape of it, and has its only use.
bool isOnlyReshapeOf(Value value, Value source);

/// The value under any chain of views.
Value stripViews(Value value);

/// True for a cast, dequantization or `nn.fields` whose result takes more bytes
/// than its first operand.
bool isWidening(Operation *op);

/// True for a view of weights that are widened as they are read.
bool isStoredNarrow(Value value);

/// True for those of them that are f16 or bf16.
bool isStoredAsHalves(Value value);

/// The right factors if `op` is a sum of products, else null.
Tensor weightsOf(Operation *op);

/// The ops of `block` and of its control flow, each after those inside it.
SmallVector<Operation *> allOps(Block &block);

/// The symbols in the types and attributes of `op` and the ops inside it, in
/// the order of their first use.
SmallVector<Dim> usedSymbols(Operation *op);

/// "node 'probs' (Softmax)" for an op that came from that ONNX node, else "".
std::string describeNode(Location loc);

/// The text of `diagnostic`, with the sizes in its types and attributes as
/// `Dim::str` gives them.
std::string describeBriefly(const Diagnostic &diagnostic);

/// Erases those of `allOps` that have no effect and whose results are unused.
void eraseDeadOps(Block &block);

/// True for a gather that takes whole rows by one list, and so costs only their
/// addresses. `op` may be null.
bool isRowGather(Operation *op);

} // namespace oc::nn
