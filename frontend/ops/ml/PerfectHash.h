// A function that gives each of some integers a slot of its own, with one read
// from a table.

#pragma once

#include "frontend/builder/GraphBuilder.h"

namespace oc::frontend {

class PerfectHash {
public:
  /// `keys` are distinct. It takes linear time on average, whatever they are.
  explicit PerfectHash(ArrayRef<int64_t> keys);

  /// The number of slots, which is at most four times that of the keys.
  int64_t size() const { return int64_t(1) << slotBits; }
  /// An integer that is no key gets any slot.
  int64_t slotOf(int64_t key) const;
  /// The same for a tensor of `i64`.
  Tensor slotsOf(GraphBuilder &b, Tensor keys) const;

private:
  unsigned bucketBits, slotBits;
  /// One seed picks a key's bucket, and the bucket's seed picks its slot.
  int64_t bucketSeed = 0;
  SmallVector<int64_t> slotSeeds;
};

} // namespace oc::frontend
