#include "passes/forest/WalkTables.h"

#include "llvm/ADT/MapVector.h"

namespace oc {

using nn::Forest;

namespace {

struct Step {
  /// A key, or a leaf's number.
  int64_t bound;
  /// An element of `columns`, or `isLeaf`.
  int64_t column;
  /// The first of the two steps that may follow.
  int64_t next;
};
constexpr int64_t isLeaf = -1;

/// A split as a binary search among its bounds, with a pair of steps for each.
struct Search {
  ArrayRef<int64_t> bounds;
  int64_t column, firstPair;
};

/// Appends one tree's steps. The two that may follow a step are adjacent, so
/// each way to a split has a copy of that split's first step.
class StepWriter {
public:
  StepWriter(const Tree &tree, int64_t firstLeaf, int64_t missingKey,
             std::vector<Step> &steps);

private:
  Step enter(int32_t child);
  /// The step for keys that are above `first` bounds of a split, and above no
  /// more than `end`. Those bounds' pairs begin at `pair`.
  Step narrow(int32_t split, int64_t first, int64_t end, int64_t pair);

  const Tree &tree;
  int64_t firstLeaf;
  std::vector<Step> &steps;
  std::vector<Search> searches;
  std::vector<Step> entries;
};

} // namespace

StepWriter::StepWriter(const Tree &tree, int64_t firstLeaf, int64_t missingKey,
                       std::vector<Step> &steps)
    : tree(tree), firstLeaf(firstLeaf), steps(steps),
      entries(tree.splits.size()) {
  int64_t root = std::ssize(steps), end = root + 1;
  for (const Tree::Split &split : tree.splits) {
    // If NaN goes where the lowest keys do, it needs no bound of its own.
    bool isLow =
        split.bounds.size() % 2 == 0 && split.bounds.back() == missingKey - 1;
    searches.push_back({split.bounds.drop_back(isLow),
                        2 * int64_t(split.feature) + isLow, end});
    end += 2 * std::ssize(searches.back().bounds);
  }
  steps.resize(end);
  for (int32_t split = int32_t(searches.size()) - 1; split >= 0; --split)
    entries[split] = narrow(split, 0, std::ssize(searches[split].bounds),
                            searches[split].firstPair);
  steps[root] = enter(tree.splits.empty() ? Forest::flip(0) : 0);
}

Step StepWriter::enter(int32_t child) {
  if (Forest::isLeaf(child))
    return {firstLeaf + Forest::flip(child), isLeaf, 0};
  return entries[child];
}

Step StepWriter::narrow(int32_t split, int64_t first, int64_t end,
                        int64_t pair) {
  if (first == end)
    return enter(tree.splits[split].children[first % 2]);
  int64_t middle = (first + end) / 2;
  steps[pair] = narrow(split, first, middle, pair + 2);
  steps[pair + 1] =
      narrow(split, middle + 1, end, pair + 2 * (middle + 1 - first));
  return {searches[split].bounds[middle], searches[split].column, pair};
}

/// Walks that run together end with the longest, so this lies between a tree's
/// mean depth and its greatest.
static int64_t estimateDepth(ArrayRef<Step> steps, int64_t root) {
  std::vector<int64_t> depths(steps.size() - root, 1);
  int64_t total = 0, leaves = 0, greatest = 0;
  for (auto [step, depth] : llvm::zip_equal(steps.drop_front(root), depths)) {
    if (step.column != isLeaf) {
      depths[step.next - root] = depths[step.next + 1 - root] = depth + 1;
      continue;
    }
    total += depth;
    ++leaves;
    greatest = std::max(greatest, depth);
  }
  return (total / std::max<int64_t>(leaves, 1) + greatest + 1) / 2;
}

WalkTables::WalkTables(ArrayRef<Tree> trees, Type input) {
  std::vector<Step> all;
  int64_t leaves = 0;
  for (const Tree &tree : trees) {
    rootSteps.push_back(std::ssize(all));
    StepWriter(tree, leaves, Forest::missingKey(input), all);
    leaves += std::ssize(tree.leaves);
    depth += estimateDepth(all, rootSteps.back());
  }

  DenseMap<int64_t, int64_t> positions;
  int64_t farthest = 0;
  for (auto [number, step] : llvm::enumerate(all)) {
    if (step.column == isLeaf)
      continue;
    if (positions.try_emplace(step.column).second)
      columns.push_back(step.column);
    farthest = std::max(farthest, step.next - int64_t(number));
  }
  llvm::sort(columns);
  for (auto [position, column] : llvm::enumerate(columns))
    positions[column] = int64_t(position);
  bool isNarrow = input.isF32() && llvm::isUInt<16>(farthest) &&
                  llvm::isUInt<16>(columns.size());
  bits = isNarrow ? 32 : 64;

  steps.reserve(2 * all.size());
  for (auto [number, step] : llvm::enumerate(all)) {
    if (step.column == isLeaf)
      steps.insert(steps.end(), {step.bound, std::ssize(columns)});
    else
      steps.insert(
          steps.end(),
          {int64_t(step.bound + (uint64_t(1) << (bits - 1))),
           positions[step.column] | (step.next - int64_t(number)) << bits / 2});
  }
}

} // namespace oc
