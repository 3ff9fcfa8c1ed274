// Loads and stores, in the cheapest form that the lanes' offsets allow.

#pragma once

#include "passes/codegen/builder/IndexSpace.h"

namespace oc::codegen {

/// Elements of an `nn` type in a flat memref. Offsets count elements.
class Buffer {
public:
  Buffer() = default;
  Buffer(IndexSpace &space, Value memref, Type element)
      : space(&space), memref(memref), element(element) {}

  static MemRefType memrefType(Type element);

  /// A scalar if `offset` is the same in all lanes.
  Lanes load(const Dim &offset, Mask mask = {}) const;
  void store(const Dim &offset, Lanes value, Mask mask = {}) const;
  /// Stores `count` lanes of `value` from `first` on, side by side. `offset` is
  /// the same in all lanes.
  void storeSome(const Dim &offset, Lanes value, int64_t first,
                 int64_t count) const;
  /// `count` adjacent elements as a vector of that length, or one as a scalar.
  /// `offset` is the same in all lanes, and the elements need no conversion.
  Lanes loadRun(const Dim &offset, int64_t count) const;
  void storeRun(const Dim &offset, Lanes run) const;
  /// Reads narrow elements as 32-bit words, which are the same or adjacent in
  /// all lanes.
  Lanes loadWords(const Dim &offset) const;
  /// Has the C library copy `count` elements to `offset`. They do not overlap.
  void copy(const Dim &offset, const Buffer &source, const Dim &origin,
            const Dim &count) const;
  /// Asks for an element to be brought to the L2 cache, or to L1 if its use
  /// `isSoon`. Any offset is allowed.
  void prefetch(const Dim &offset, bool isSoon = false) const;

private:
  friend struct Address;

  Lanes loadAndShuffle(ArrayRef<Dim> offsets) const;
  Lanes loadLanes(const LaneSplit &offset, Mask mask) const;
  Value activeLanes(Mask mask) const;
  Value laneOffsets(const LaneSplit &offset) const;

  IndexSpace *space = nullptr;
  Value memref;
  Type element;
};

struct Address {
  Buffer buffer;
  Dim offset;

  void prefetch() const { buffer.prefetch(offset); }
  /// This address if `condition` holds, else the start of `other`.
  Address orElse(Lanes condition, const Buffer &other) const;
};

/// The transpose of the square whose rows `read` gives. They go through
/// `square`, so that `read` is generated once.
SmallVector<Lanes> readTransposed(IndexSpace &space, const Buffer &square,
                                  function_ref<Lanes(Dim)> read);

} // namespace oc::codegen
