#include "frontend/text/Alphabet.h"

namespace oc::frontend {

Alphabet::Alphabet(ArrayRef<Bounds> sets) {
  Bounds cuts{0, codePointCount};
  for (const Bounds &set : sets)
    llvm::append_range(cuts, set);
  llvm::sort(cuts);
  cuts.erase(llvm::unique(cuts), cuts.end());
  cuts.pop_back();

  // Each set moves its members out of their groups, into new ones.
  std::vector<uint32_t> groups(cuts.size());
  uint32_t groupCount = 1;
  for (const Bounds &set : sets) {
    DenseMap<uint32_t, uint32_t> successors;
    for (size_t i = 0; i < set.size(); i += 2)
      for (size_t k = llvm::lower_bound(cuts, set[i]) - cuts.begin();
           k < cuts.size() && cuts[k] < set[i + 1]; ++k) {
        auto [successor, isNew] = successors.try_emplace(groups[k], groupCount);
        groupCount += isNew;
        groups[k] = successor->second;
      }
  }

  DenseMap<uint32_t, uint32_t> letters;
  for (auto [first, group] : llvm::zip_equal(cuts, groups)) {
    auto [letter, isNew] = letters.try_emplace(group, size());
    if (isNew)
      firstCharacters.push_back(first);
    runs.push_back({first, letter->second});
  }
}

Bounds Alphabet::lettersOf(const Bounds &set) const {
  Bounds letters;
  for (uint32_t bound : set) {
    uint32_t letter =
        llvm::lower_bound(firstCharacters, bound) - firstCharacters.begin();
    // No letter begins in the range or the gap that ends here.
    if (!letters.empty() && letters.back() == letter)
      letters.pop_back();
    else
      letters.push_back(letter);
  }
  return letters;
}

} // namespace oc::frontend
