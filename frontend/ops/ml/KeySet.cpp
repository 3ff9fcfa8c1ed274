#include "frontend/ops/ml/KeySet.h"

#include "dialects/nn/Forest.h"

namespace oc::frontend {

constexpr int64_t belowAllKeys = INT64_MIN;

KeySet::Interval KeySet::locate(double threshold) const {
  APFloat rounded(threshold);
  bool isInexact = false;
  rounded.convert(cast<FloatType>(input).getFloatSemantics(),
                  APFloat::rmTowardNegative, &isInexact);
  auto key = int64_t(llvm::abs(rounded).bitcastToAPInt().getZExtValue());
  if (rounded.isNegative())
    key = -key;
  return {isInexact ? key : key - 1, key};
}

/// They are in order, and do not overlap.
SmallVector<KeySet::Interval, 3>
KeySet::findTrueKeys(const Ensemble::Branch &branch) const {
  using enum Ensemble::Mode;
  int64_t missing = nn::Forest::missingKey(input), largest = missing - 1;
  SmallVector<Interval, 3> keys;
  for (double operand : branch.operands) {
    if (std::isnan(operand)) {
      if (branch.mode == NotEqual)
        keys.push_back({belowAllKeys, largest});
      continue;
    }
    auto [below, last] = locate(operand);
    if (branch.mode == Less || branch.mode == NotEqual)
      keys.push_back({belowAllKeys, below});
    if (branch.mode == Greater || branch.mode == NotEqual)
      keys.push_back({last, largest});
    if (branch.mode == LessEqual)
      keys.push_back({belowAllKeys, last});
    if (branch.mode == GreaterEqual)
      keys.push_back({below, largest});
    if (branch.mode == Equal || branch.mode == Member)
      keys.push_back({below, last});
  }
  // NaN differs from every threshold.
  if (branch.missingIsTrue || branch.mode == NotEqual)
    keys.push_back({largest, missing});
  llvm::sort(keys);
  return keys;
}

void KeySet::add(const Ensemble::Branch &branch, int side) {
  SmallVector<Interval, 3> keys = findTrueKeys(branch);
  if (side == 1)
    return llvm::append_range(intervals, keys);
  int64_t end = belowAllKeys;
  for (auto [below, last] : keys)
    intervals.push_back({std::exchange(end, last), below});
  intervals.push_back({end, nn::Forest::missingKey(input)});
}

int KeySet::appendBounds(std::vector<int64_t> &bounds) {
  llvm::sort(intervals);
  SmallVector<int64_t> edges;
  for (auto [below, last] : intervals) {
    if (below >= last)
      continue;
    if (!edges.empty() && below <= edges.back())
      edges.back() = std::max(edges.back(), last);
    else
      edges.append({below, last});
  }
  if (!edges.empty() && edges.back() == nn::Forest::missingKey(input))
    edges.pop_back();
  bool hasLowest = !edges.empty() && edges.front() == belowAllKeys;
  llvm::append_range(bounds, ArrayRef(edges).drop_front(hasLowest));
  return !hasLowest;
}

} // namespace oc::frontend
