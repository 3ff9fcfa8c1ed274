#include "passes/forest/WalkTables.h"

#include "dialects/nn/ForestTables.h"
#include "passes/target/Tuning.h"

namespace oc {

using nn::Forest;
using namespace nn::forest;

namespace {

struct Step {
  /// A key, a leaf's number, or a position in `Steps::sets`.
  int64_t bound;
  /// An element of `columns`, or `isLeaf`.
  int64_t column;
  /// The first of the two steps that may follow.
  int64_t next;
};
constexpr int64_t isLeaf = -1;

struct Steps {
  std::vector<Step> all;
  /// The categories that go to the second child, in order.
  std::vector<SmallVector<int64_t>> sets;
};

/// A split as a binary search among its bounds, with a pair of steps for each.
/// A set of categories has one bound.
struct Search {
  SmallVector<int64_t, 1> bounds;
  int64_t column, firstPair;
};

/// Appends one tree's steps. The two that may follow a step are adjacent, so
/// each way to a split has a copy of that split's first step.
class StepWriter {
public:
  StepWriter(const Tree &tree, int64_t firstLeaf, Type input, Steps &written);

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

static int64_t formOf(int64_t column) {
  return column & llvm::maxUIntN(formBits);
}

/// The categories that go to the second child, if they are several and nothing
/// else does, and if a table of bits for them would not be too sparse.
static SmallVector<int64_t> matchCategories(ArrayRef<int64_t> bounds,
                                            Type input) {
  SmallVector<int64_t> categories;
  if (bounds.size() % 2 != 0 && bounds.back() != Forest::missingKey(input) - 1)
    return {};
  if (bounds.size() % 2 != 0)
    categories.push_back(MissingValue);
  auto most = double(std::min<int64_t>(
      tuning::bitsPerCategory * std::ssize(bounds) / 2, 1 << 24));
  for (; bounds.size() >= 2; bounds = bounds.drop_front(2)) {
    int64_t key = bounds[1];
    double value = input.isF64() ? std::bit_cast<double>(key)
                                 : std::bit_cast<float>(int32_t(key));
    if (key < 0 || bounds[0] != key - 1 || !(value < most) ||
        value != std::trunc(value))
      return {};
    categories.push_back(FirstInteger + int64_t(value));
  }
  return categories.size() >= 2 ? categories : SmallVector<int64_t>();
}

static Search planSearch(const Tree::Split &split, Type input, Steps &written) {
  int64_t column = int64_t(split.feature) << formBits;
  if (auto set = matchCategories(split.bounds, input); !set.empty()) {
    // No table is shorter than the widest word.
    column += std::max(llvm::Log2_64_Ceil(set.back() + 1), 6U);
    written.sets.push_back(std::move(set));
    return {{std::ssize(written.sets) - 1}, column};
  }
  // If NaN goes where the lowest keys do, it needs no bound of its own.
  if (split.bounds.size() % 2 == 0 &&
      split.bounds.back() == Forest::missingKey(input) - 1)
    return {to_vector(split.bounds.drop_back()), column + MissingIsLow};
  return {to_vector(split.bounds), column + MissingIsHigh};
}

StepWriter::StepWriter(const Tree &tree, int64_t firstLeaf, Type input,
                       Steps &written)
    : tree(tree), firstLeaf(firstLeaf), steps(written.all),
      entries(tree.splits.size()) {
  int64_t root = std::ssize(steps), end = root + 1;
  for (const Tree::Split &split : tree.splits) {
    searches.push_back(planSearch(split, input, written));
    searches.back().firstPair = end;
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

static bool hasCategories(int64_t column) {
  return formOf(column) > MissingIsLow;
}

/// Those with categories come first.
static std::vector<int64_t> listColumns(ArrayRef<Step> steps) {
  DenseSet<int64_t> used;
  for (const Step &step : steps)
    if (step.column != isLeaf)
      used.insert(step.column);
  std::vector<int64_t> columns(used.begin(), used.end());
  std::ranges::sort(columns, {}, [](int64_t column) {
    return std::pair(!hasCategories(column), column);
  });
  return columns;
}

static bool fitNarrowLinks(ArrayRef<Step> steps, ArrayRef<int64_t> columns) {
  return llvm::isUInt<16>(columns.size()) &&
         llvm::all_of(llvm::enumerate(steps), [](auto step) {
           return step.value().column == isLeaf ||
                  llvm::isUInt<16>(step.value().next - step.index());
         });
}

WalkTables::WalkTables(ArrayRef<Tree> trees, Type input) {
  Steps written;
  int64_t leaves = 0;
  for (const Tree &tree : trees) {
    rootSteps.push_back(std::ssize(written.all));
    StepWriter(tree, leaves, input, written);
    leaves += std::ssize(tree.leaves);
    depth += estimateDepth(written.all, rootSteps.back());
  }
  columns = listColumns(written.all);
  categories = llvm::count_if(columns, hasCategories);
  bits = input.isF32() && fitNarrowLinks(written.all, columns) ? 32 : 64;

  DenseMap<int64_t, int64_t> positions;
  for (auto [position, column] : llvm::enumerate(columns))
    positions[column] = int64_t(position);
  steps.resize(StepFields * written.all.size());
  std::vector<int64_t> tables(written.sets.size());
  auto addTable = [&](const Step &step) {
    int64_t &first = tables[step.bound];
    if (first != 0)
      return first;
    first = std::ssize(steps);
    steps.resize(first + (int64_t(1) << formOf(step.column)) / bits);
    for (int64_t category : written.sets[step.bound])
      steps[first + category / bits] |= int64_t(uint64_t(1) << category % bits);
    return first;
  };
  for (auto [number, step] : llvm::enumerate(written.all)) {
    int64_t bound = step.bound, link = std::ssize(columns);
    if (step.column != isLeaf) {
      bound = int64_t((hasCategories(step.column) ? addTable(step) : bound) +
                      (uint64_t(1) << (bits - 1)));
      link = positions[step.column] | (step.next - int64_t(number)) << bits / 2;
    }
    steps[number * StepFields + StepBound] = bound;
    steps[number * StepFields + StepLink] = link;
  }
  steps.resize(llvm::alignTo(steps.size(), StepFields));
}

} // namespace oc
