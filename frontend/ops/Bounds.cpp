#include "frontend/ops/Bounds.h"

namespace oc::frontend {

Tensor requireBelow(Builder &b, Tensor x, const Dim &end, StringRef what) {
  if (x.isFloat() || x.isBool())
    refuse("{0} has type {1}, but must be integers", what, x.elementType());
  x = b.cast(x, b.int64Type());
  Axes all = axisRange(0, x.rank());
  // The clamps give an empty tensor extremes that pass.
  Dim lowest =
      b.readInteger(b.min(b.reduce(nn::Reduction::Min, x, all), 0.0), what);
  Dim highest =
      b.readInteger(b.max(b.reduce(nn::Reduction::Max, x, all), -1.0), what);
  StringRef message = "{} has the value {}, which is not from 0 to {}";
  b.require(nn::isEqual(lowest, 0), message, {what, lowest, end - 1});
  b.require(nn::isLess(highest, end), message, {what, highest, end - 1});
  return x;
}

} // namespace oc::frontend
