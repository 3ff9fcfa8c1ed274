// What ONNX Runtime's layers with a state of a fixed size share: sequences that
// lie end to end, and the records by which a speculative decoder takes tokens
// back.

#pragma once

#include "frontend/graph/Node.h"

namespace oc::frontend {

/// An attribute that counts the tokens that a node records.
int64_t readRecordedTokens(Node &node, StringRef name);

/// Checks where each sequence starts among `tokens`, and where the last one
/// ends. Returns that vector as `i64`.
Tensor readSequenceBounds(GraphBuilder &b, Tensor bounds, const Dim &tokens,
                          StringRef what);

/// For `[batch, capacity, 1]`, whether a sequence's token is among the first as
/// many as the input of that number says, and exists. `lengths` has rank 0
/// or 1.
Tensor isCaptured(Node &node, GraphBuilder &b, size_t number, Tensor lengths,
                  const Dim &batch, int64_t capacity);

} // namespace oc::frontend
