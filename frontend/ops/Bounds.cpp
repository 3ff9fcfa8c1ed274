#include "frontend/ops/Bounds.h"

namespace oc::frontend {

int64_t integerIn(Node &node, StringRef name, int64_t low, int64_t high,
                  std::optional<int64_t> fallback) {
  int64_t value = node.integer(name, fallback);
  if (value < low || value > high)
    refuse("attribute '{0}' is {1}, but must be from {2} to {3}", name, value,
           low, high);
  return value;
}

void refuseFlag(Node &node, StringRef name) {
  if (node.integer(name, 0) > 0)
    refuse("{0} is not supported", name);
}

Tensor requireWithin(GraphBuilder &b, Tensor x, const Dim &first,
                     const Dim &end, StringRef what) {
  if (x.isFloat() || x.isBool())
    refuse("{0} has type {1}, but must be integers", what, x.elementType());
  x = b.cast(x, b.int64Type());
  Axes all = axisRange(0, x.rank());
  // The clamps give an empty tensor extremes that pass.
  Dim lowest = b.readInteger(
      b.min(b.reduce(nn::Reduction::Min, x, all), b.index(first)), what);
  Dim highest =
      b.readInteger(b.max(b.reduce(nn::Reduction::Max, x, all), -1.0), what);
  StringRef message = "{} has the value {}, which is not from {} to {}";
  b.require(nn::isEqual(lowest, first), message,
            {what, lowest, first, end - 1});
  b.require(nn::isLess(highest, end), message, {what, highest, first, end - 1});
  return x;
}

} // namespace oc::frontend
