// The keys are dealt into small buckets. From the largest on, each bucket draws
// seeds until all of its keys land in free slots.

#include "frontend/ops/ml/PerfectHash.h"

#include "frontend/ops/ml/Features.h"

#include "llvm/ADT/BitVector.h"

#include <random>

namespace oc::frontend {

/// Multiplies and shifts, so that two keys collide for at most 2 in `2^bits` of
/// the odd seeds. The sum keeps 0 from always having the same hash.
static int64_t hashKey(int64_t key, int64_t seed, unsigned bits) {
  uint64_t product = (uint64_t(key) + uint64_t(seed)) * uint64_t(seed);
  return static_cast<int64_t>(product >> (64 - bits));
}

static Tensor hashKeys(GraphBuilder &b, Tensor keys, Tensor seeds,
                       unsigned bits) {
  Tensor product = b.mul(b.add(keys, seeds), seeds);
  return b.apply<nn::AndOp>(b.apply<nn::ShiftRightOp>(product, 64.0 - bits),
                            std::ldexp(1, int(bits)) - 1);
}

PerfectHash::PerfectHash(ArrayRef<int64_t> keys)
    : bucketBits(std::max(llvm::Log2_64_Ceil(keys.size()), 1U)),
      slotBits(bucketBits + 1), slotSeeds(size_t(1) << bucketBits) {
  std::mt19937_64 random; // NOLINT(cert-msc*): compiling must be repeatable.
  auto draw = [&] { return static_cast<int64_t>(random() | 1); };
  using Bucket = SmallVector<int64_t, 2>;
  std::vector<Bucket> buckets;
  // On average a key meets at most three in its bucket, itself among them.
  for (size_t meetings = SIZE_MAX; meetings > 4 * keys.size();) {
    bucketSeed = draw();
    buckets.assign(slotSeeds.size(), {});
    for (int64_t key : keys)
      buckets[hashKey(key, bucketSeed, bucketBits)].push_back(key);
    meetings = 0;
    for (const Bucket &bucket : buckets)
      meetings += bucket.size() * bucket.size();
  }

  std::erase_if(buckets, std::mem_fn(&Bucket::empty));
  std::ranges::stable_sort(buckets, std::greater(), std::ranges::size);
  llvm::BitVector isTaken(size());
  auto place = [&](ArrayRef<int64_t> bucket) {
    for (auto [placed, key] : llvm::enumerate(bucket)) {
      if (isTaken.test(slotOf(key))) {
        for (int64_t earlier : bucket.take_front(placed))
          isTaken.reset(slotOf(earlier));
        return false;
      }
      isTaken.set(slotOf(key));
    }
    return true;
  };
  for (const Bucket &bucket : buckets)
    do
      slotSeeds[hashKey(bucket.front(), bucketSeed, bucketBits)] = draw();
    while (!place(bucket));
}

int64_t PerfectHash::slotOf(int64_t key) const {
  return hashKey(key, slotSeeds[hashKey(key, bucketSeed, bucketBits)],
                 slotBits);
}

Tensor PerfectHash::slotsOf(GraphBuilder &b, Tensor keys) const {
  Tensor buckets = hashKeys(b, keys, b.index(bucketSeed), bucketBits);
  return hashKeys(b, keys, b.gather(constantVector(b, slotSeeds), buckets, 0),
                  slotBits);
}

} // namespace oc::frontend
