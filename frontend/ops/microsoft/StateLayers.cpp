#include "frontend/ops/microsoft/StateLayers.h"

#include "frontend/builder/SmallTypes.h"
#include "frontend/ops/Bounds.h"

namespace oc::frontend {

int64_t readRecordedTokens(Node &node, StringRef name) {
  constexpr int64_t most = 8;
  return integerIn(node, name, 0, most, 0);
}

Tensor readSequenceBounds(GraphBuilder &b, Tensor bounds, const Dim &tokens,
                          StringRef what) {
  b.require(bounds.rank() == 1 ? nn::isLess(0, bounds.size(0)) : 0,
            "{} has shape {}, but must be a vector that is not empty",
            {what, bounds.shape()});
  bounds = requireBelow(b, bounds, tokens + 1, what);
  Dim batch = bounds.size(0) - 1;
  Tensor falls =
      b.less(b.slice(bounds, 0, 1, batch), b.slice(bounds, 0, 0, batch));
  auto read = [&](Tensor x) { return b.readInteger(x, what); };
  b.require(nn::isEqual(read(b.sum(b.cast(falls, b.int64Type()), 0)), 0) *
                nn::isEqual(read(b.pick(bounds, 0, 0)), 0) *
                nn::isEqual(read(b.pick(bounds, 0, batch)), tokens),
            "{} does not rise from 0 to the {} tokens", {what, tokens});
  return bounds;
}

Tensor isCaptured(Node &node, GraphBuilder &b, size_t number, Tensor lengths,
                  const Dim &batch, int64_t capacity) {
  Tensor counts = b.requireLength(node.input(number), batch, "capture_count");
  counts = b.min(convertType(b, counts, b.int64Type()), lengths);
  return b.less(b.alongAxis(b.iota(capacity), 1, 3), b.alongAxis(counts, 0, 3));
}

} // namespace oc::frontend
