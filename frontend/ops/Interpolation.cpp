#include "frontend/ops/Interpolation.h"

namespace oc::frontend {

Taps linearTaps(GraphBuilder &b, Tensor at) {
  Tensor below = b.floor(at), fraction = b.sub(at, below);
  return {{below, b.sub(1.0, fraction)}, {b.add(below, 1.0), fraction}};
}

Tensor cubicWeight(GraphBuilder &b, Tensor distance, double a) {
  Tensor square = b.mul(distance, distance);
  Tensor near = b.add(b.mul(b.sub(b.mul(distance, a + 2), a + 3), square), 1.0);
  Tensor far = b.mul(b.mul(b.sub(distance, 1.0),
                           b.mul(b.sub(distance, 2.0), b.sub(distance, 2.0))),
                     a);
  return b.select(b.less(distance, 1.0), near,
                  b.select(b.lessEqual(2.0, distance), 0.0, far));
}

Taps zeroOutside(GraphBuilder &b, Taps taps, const Dim &size) {
  for (Tap &tap : taps)
    tap.isInside = b.isInside(tap.position, size);
  return taps;
}

Tensor interpolate(GraphBuilder &b, Tensor x, Tensor sample,
                   ArrayRef<Taps> axes, nn::Reduction kind) {
  b.require(
      nn::isLess(0, nn::product(ArrayRef(x.shape()).drop_front().drop_back())),
      "an empty picture cannot be sampled");
  auto perChannel = [&](Tensor value) {
    return b.insertAxis(value, value.rank());
  };
  // With one index for a pixel, little is left to do for each of its vectors.
  Tensor pixels =
      b.reshape(x, {nn::product(ArrayRef(x.shape()).drop_back()), x.size(-1)});
  auto sumFrom = [&](auto &self, int64_t axis, Tensor outer) -> Tensor {
    if (axis > std::ssize(axes))
      return b.gather(pixels, outer, 0);
    Tensor total, start = b.mul(outer, b.index(x.size(axis)));
    for (const Tap &tap : axes[axis - 1]) {
      Tensor term =
          self(self, axis + 1,
               b.add(start, b.clamp(b.cast(tap.position, b.int64Type()), 0.0,
                                    b.index(x.size(axis) - 1))));
      if (tap.weight)
        term = b.mul(term, perChannel(b.cast(tap.weight, x.elementType())));
      if (tap.isInside)
        term = b.select(perChannel(tap.isInside), term, 0.0);
      if (total)
        term = kind == nn::Reduction::Max ? b.max(total, term)
                                          : b.add(total, term);
      total = term;
    }
    return total;
  };
  return sumFrom(sumFrom, 1, b.cast(sample, b.int64Type()));
}

} // namespace oc::frontend
