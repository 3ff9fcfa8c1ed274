#include "lib/driver/StridedCopy.h"

#include "llvm/ADT/ArrayRef.h"

#include <algorithm>
#include <cstring>

namespace oc {

using Axis = StridedCopy::Axis;

/// A part whose two layouts fit the first level of any cache.
constexpr int64_t cachedBytes = 8 << 10;

void StridedCopy::forEachPart(
    int64_t bytes, function_ref<void(const StridedCopy &)> visit) const {
  int64_t total = elementBytes;
  for (const Axis &axis : axes)
    total *= axis.size;
  if (total <= std::max(bytes, elementBytes))
    return total == 0 ? void() : visit(*this);
  auto reach = [](const Axis &axis) {
    return std::pair(axis.size > 1,
                     axis.size *
                         std::min(std::abs(axis.fromStride), axis.toStride));
  };
  StridedCopy half = *this;
  Axis &widest = *std::ranges::max_element(half.axes, {}, reach);
  auto first = int64_t(std::bit_floor(uint64_t(widest.size - 1)));
  int64_t rest = std::exchange(widest.size, first) - first;
  half.forEachPart(bytes, visit);
  half.from += first * widest.fromStride;
  half.to += first * widest.toStride;
  widest.size = rest;
  half.forEachPart(bytes, visit);
}

/// The two innermost axes are loops of one function, as they may be short.
template <size_t Bytes>
static void copyElements(const char *from, char *to, ArrayRef<Axis> axes) {
  Axis outer = axes.front(), inner = axes.back();
  for (int64_t i = 0; i < outer.size;
       ++i, from += outer.fromStride, to += outer.toStride) {
    if (axes.size() > 2)
      copyElements<Bytes>(from, to, axes.drop_front());
    else if (inner.fromStride == Bytes && inner.toStride == Bytes)
      std::memcpy(to, from, inner.size * Bytes);
    else
      for (int64_t j = 0; j < inner.size; ++j)
        std::memcpy(to + j * inner.toStride, from + j * inner.fromStride,
                    Bytes);
  }
}

void StridedCopy::run() const {
  auto copy = elementBytes == 1   ? copyElements<1>
              : elementBytes == 2 ? copyElements<2>
              : elementBytes == 4 ? copyElements<4>
                                  : copyElements<8>;
  forEachPart(cachedBytes, [&](const StridedCopy &part) {
    SmallVector<Axis, 8> loops(2, {1, 0, 0});
    llvm::copy_if(part.axes, std::back_inserter(loops),
                  [](const Axis &axis) { return axis.size > 1; });
    // A few bytes that are interleaved into a word make a poor inner loop.
    if (Axis &inner = loops.back(), &outer = loops.end()[-2];
        inner.size <= 4 && inner.size < outer.size)
      std::swap(inner, outer);
    copy(part.from, part.to, loops);
  });
}

} // namespace oc
