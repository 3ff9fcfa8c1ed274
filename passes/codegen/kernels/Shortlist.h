// The elements of a row that may still be among its smallest.

#pragma once

#include "passes/codegen/elements/KernelEmitter.h"

namespace oc::codegen {

/// Keys and their positions, in the row's order. A key enters only if it is
/// below a bound, which a vector of them is tested for at once. When the list
/// is full it is cut to about half, and that lowers the bound.
class Shortlist {
public:
  /// For `input`'s rows, of which up to `room` elements are wanted.
  Shortlist(KernelEmitter &kernel, Tensor input, const Dim &room);

  /// Lists the `wanted` smallest keys of a row and a few more, and returns how
  /// many. Of equal keys the earlier ones count as smaller.
  Dim gather(const Dim &row, const Dim &wanted);

  /// The buffers have room for a second list after this many entries.
  const Dim capacity;
  const Buffer keys, positions;

private:
  Lanes findBound(const Dim &count, const Dim &wanted, const Dim &enough);
  Lanes cut(const Dim &count, const Dim &wanted, Lanes bound);
  Lanes countKeys(const Dim &count, function_ref<Lanes(Lanes)> test);

  KernelEmitter &kernel;
  IndexSpace &space;
  Tensor input;
};

/// The least and the greatest of the first `count` of some integers.
std::pair<Lanes, Lanes> rangeOf(IndexSpace &space, const Buffer &keys,
                                Type type, const Dim &count);
/// How far `key` is above `least`, which always fits as an unsigned integer.
Lanes distanceAbove(Lanes key, Lanes least);

} // namespace oc::codegen
