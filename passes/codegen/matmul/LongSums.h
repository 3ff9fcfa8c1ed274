// Keeps the sums of a long product from drifting. A term that is added to a far
// larger sum loses its low bits. So after each run of terms the sums in
// registers go into totals in memory, and keep only what those cannot hold.

#pragma once

#include "passes/codegen/elements/KernelEmitter.h"

namespace oc::codegen {

class LongSums {
public:
  /// For up to `vectors` sums of `length` terms. If the terms are spread over a
  /// vector's lanes, `spread` is their number.
  LongSums(KernelEmitter &kernel, Type type, int64_t vectors, const Dim &length,
           int64_t spread = 1);

  /// Has `body` add the next `count` terms to `sums`, which have had `done`
  /// already. It gets a part of them at a time, counted from `done`. `offset`
  /// is the place of `sums` among all, in elements.
  void add(MutableArrayRef<Lanes> sums, const Dim &offset, const Dim &done,
           const Dim &count, function_ref<void(Dim first, Dim count)> body);
  /// Makes `sums` whole if `isDone`, which says that they have had all terms.
  void finish(MutableArrayRef<Lanes> sums, const Dim &offset,
              const Dim &isDone = 1);

private:
  void setAside(MutableArrayRef<Lanes> sums, const Dim &offset, Lanes isFirst);
  Dim placeOf(const Dim &offset, size_t sum) const;

  IndexSpace &space;
  Dim length;
  int64_t runLength;
  /// If not, nothing is ever set aside.
  bool mayDrift;
  Buffer totals;
};

} // namespace oc::codegen
