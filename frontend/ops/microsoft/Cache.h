// The keys or the values that ONNX Runtime's attention for decoders keeps from
// one call to the next.

#pragma once

#include "frontend/graph/Node.h"

namespace oc::frontend {

/// Its tensors are `[batch, heads, rows, size]`.
class Cache {
public:
  /// The `given` past may be null. With a `step`, for all channels or for each,
  /// rows are stored as multiples of it in codes of that many `bits`.
  Cache(GraphBuilder &b, Tensor given, Tensor rows, Tensor step = {},
        int64_t bits = 0);

  /// The `length` stored rows of `nn.append` on the past and the fresh ones.
  Tensor extend(const Dim &length, Tensor starts, Tensor drops = {});
  /// Stored rows in the type that the model has for them.
  Tensor output(Tensor stored);
  /// Their values, in multiples of `scale` if there is one.
  Tensor read(Tensor stored);

  /// Both are stored rows.
  Tensor past, fresh;
  /// `[heads, 1, size]`, or null.
  Tensor scale;

private:
  Tensor encode(Tensor x);

  GraphBuilder &b;
  Type type, computed;
  Dim size;
};

/// How many of each sample's last `tokens` a sliding cache holds. It fills up
/// to its `capacity`, and then falls back to its `window` at once.
Tensor countResidentRows(GraphBuilder &b, Tensor tokens, const Dim &capacity,
                         int64_t window);

} // namespace oc::frontend
