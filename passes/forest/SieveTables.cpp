#include "passes/forest/SieveTables.h"

#include "dialects/nn/ForestTables.h"

#include <map>

namespace oc {

using nn::Forest;
using namespace nn::forest;

namespace {

struct Cuts {
  std::vector<int64_t> keys;
  int64_t firstSet = 0;

  /// The set of the rows whose key is above one of `keys`.
  int64_t above(int64_t key) const {
    return firstSet + 1 + (llvm::lower_bound(keys, key) - keys.begin());
  }
};

class SieveWriter {
public:
  SieveWriter(ArrayRef<Tree> trees, int64_t missingKey);
  void addSplits(const Tree &tree);

  SieveTables tables;

private:
  void addSearch(int32_t feature, ArrayRef<int64_t> keys, int64_t missingKey);
  /// Two sets, in just one of which are the rows that go right.
  std::array<int64_t, 2> findSets(const Tree::Split &split);

  std::map<int32_t, Cuts> features;
  std::map<std::vector<int64_t>, std::array<int64_t, 2>> longSplits;
};

} // namespace

SieveWriter::SieveWriter(ArrayRef<Tree> trees, int64_t missingKey) {
  for (const Tree &tree : trees) {
    tables.sets =
        std::max(tables.sets, AllRows + std::ssize(tree.leaves) + fenceGroup);
    for (const Tree::Split &split : tree.splits)
      llvm::append_range(features[split.feature].keys, split.bounds);
  }
  for (auto &[feature, cuts] : features) {
    llvm::sort(cuts.keys);
    cuts.keys.erase(llvm::unique(cuts.keys), cuts.keys.end());
    cuts.firstSet = tables.sets;
    addSearch(feature, cuts.keys, missingKey);
  }
}

/// A key in a node is the last cut under that child. No key is above the
/// padding, which ends every level.
void SieveWriter::addSearch(int32_t feature, ArrayRef<int64_t> keys,
                            int64_t missingKey) {
  int64_t bins = std::ssize(keys) + 1, levels = 1, firstBin = 1, stride = 1;
  for (; stride * fanOut < bins; stride *= fanOut, ++levels)
    firstBin += stride * fanOut;
  tables.searches.insert(
      tables.searches.end(),
      {feature, tables.sets, bins, std::ssize(tables.cuts), levels, firstBin});
  tables.sets += bins;
  for (int64_t count = fanOut; stride > 0; stride /= fanOut, count *= fanOut)
    for (int64_t i = 1;
         i <= (stride > 1 ? count : int64_t(llvm::alignTo(bins, fanOut))); ++i)
      tables.cuts.push_back(i * stride < bins ? keys[i * stride - 1]
                                              : missingKey);
}

std::array<int64_t, 2> SieveWriter::findSets(const Tree::Split &split) {
  const Cuts &cuts = features.at(split.feature);
  if (ArrayRef<int64_t> bounds = split.bounds; bounds.size() <= 2)
    return {cuts.above(bounds[0]),
            bounds.size() == 2 ? cuts.above(bounds[1]) : int64_t(NoRows)};

  std::vector<int64_t> sets;
  for (int64_t bound : split.bounds)
    sets.push_back(cuts.above(bound));
  bool isFirst = longSplits.empty();
  auto [known, isNew] = longSplits.try_emplace(
      sets, std::array{tables.sets, isFirst ? NoRows : tables.sets - 1});
  if (isFirst)
    tables.parities.push_back(tables.sets);
  if (isNew) {
    for (int64_t set : sets)
      tables.parities.push_back(2 * set);
    ++tables.parities.back();
    ++tables.sets;
  }
  return known->second;
}

/// They go level by level, so that few wait for the one before them.
void SieveWriter::addSplits(const Tree &tree) {
  std::vector<int64_t> leaves(tree.splits.size());
  auto leavesUnder = [&](int32_t child) {
    return Forest::isLeaf(child) ? 1 : leaves[child];
  };
  for (int64_t split = std::ssize(leaves) - 1; split >= 0; --split)
    for (int32_t child : tree.splits[split].children)
      leaves[split] += leavesUnder(child);

  struct Part {
    int32_t child;
    int64_t lower, upper;
  };
  std::vector<Part> parts{
      {tree.splits.empty() ? Forest::flip(0) : 0, AllRows, NoRows}};
  for (size_t i = 0; i < parts.size(); ++i) {
    auto [child, lower, upper] = parts[i];
    if (Forest::isLeaf(child))
      continue;
    const Tree::Split &split = tree.splits[child];
    int64_t fence = lower + leavesUnder(split.children[0]);
    auto [one, other] = findSets(split);
    tables.splits.insert(tables.splits.end(),
                         {one, other, lower, upper, fence});
    parts.push_back({split.children[0], lower, fence});
    parts.push_back({split.children[1], fence, upper});
  }
}

std::optional<SieveTables> SieveTables::make(ArrayRef<Tree> trees, Type input) {
  if (llvm::any_of(trees, std::mem_fn(&Tree::hasJoins)))
    return std::nullopt;
  SieveWriter writer(trees, Forest::missingKey(input));
  for (const Tree &tree : trees) {
    if (writer.tables.sets <= maxSets)
      writer.addSplits(tree);
    if (writer.tables.sets > maxSets)
      return std::nullopt;
  }
  return std::move(writer.tables);
}

} // namespace oc
