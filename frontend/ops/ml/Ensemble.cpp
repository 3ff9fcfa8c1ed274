#include "frontend/ops/ml/Ensemble.h"

#include "dialects/nn/Forest.h"
#include "dialects/nn/ForestTables.h"
#include "frontend/Limits.h"
#include "frontend/ops/ml/KeySet.h"

#include <numeric>

namespace oc::frontend {

using nn::Forest;
using nn::Reduction;

namespace {

/// The targets from `first` up to `end`.
struct TargetRange {
  int64_t first = INT64_MAX, end = 0;

  void include(const TargetRange &other) {
    first = std::min(first, other.first);
    end = std::max(end, other.end);
  }
  int64_t size() const { return std::max<int64_t>(end - first, 1); }
};

/// Turns the trees into a forest, one by one. Converters spell a category as a
/// chain of tests on one feature that all have the same subtree on one side, or
/// copies of it. Such a chain becomes one node.
class ForestWriter {
public:
  ForestWriter(const Ensemble &ensemble, Reduction kind, Type input);
  Forest take();

private:
  ArrayRef<Ensemble::Vote> votesOf(int32_t leaf) const {
    return ArrayRef(votes).slice(firstVotes[leaf],
                                 firstVotes[leaf + 1] - firstVotes[leaf]);
  }
  /// The branches under `root`, each before its children.
  std::vector<int32_t> sortBranches(int32_t root);
  /// Gives equal subtrees the same form.
  void findForms(ArrayRef<int32_t> order);
  int64_t formOf(int32_t child);
  int64_t formOf(ArrayRef<int64_t> description);
  /// The side of `branch`'s next link in a chain that has `shared` on the other
  /// side, if there is such a link.
  std::optional<int> findLink(int32_t branch, int64_t feature, int32_t shared);
  void addNode(int32_t branch);
  int32_t addLeaf(int32_t leaf);
  void addTree(int32_t root);
  void addValues();

  const Ensemble &ensemble;
  Type input;
  Forest forest;
  /// By leaf, without those that change nothing.
  std::vector<Ensemble::Vote> votes;
  std::vector<size_t> firstVotes;

  /// What is known of a branch in the tree at hand.
  struct Mark {
    enum : uint8_t { Unseen, Open, Closed } state = Unseen;
    bool isNeeded = false;
    int32_t parents = 0, node = 0;
    int64_t form = 0;
  };
  std::vector<Mark> marks;
  llvm::StringMap<int64_t> forms;
  int64_t visits = 0;
  /// For each leaf of the forest, that of the ensemble and the number of its
  /// tree.
  std::vector<std::pair<int32_t, size_t>> leaves;
};

} // namespace

ForestWriter::ForestWriter(const Ensemble &ensemble, Reduction kind, Type input)
    : ensemble(ensemble), input(input),
      forest{.kind = kind, .targets = ensemble.targets},
      firstVotes(ensemble.leaves + 1), marks(ensemble.branches.size()) {
  for (const Ensemble::Vote &vote : ensemble.votes) {
    if (vote.target < 0 || vote.target >= ensemble.targets)
      refuse("a leaf votes for target or class {0}, but there are {1}",
             vote.target, ensemble.targets);
    if (vote.weight == Forest::identity(kind))
      continue;
    votes.push_back(vote);
    ++firstVotes[vote.leaf + 1];
  }
  std::ranges::stable_sort(votes, {}, &Ensemble::Vote::leaf);
  std::partial_sum(firstVotes.begin(), firstVotes.end(), firstVotes.begin());
}

std::vector<int32_t> ForestWriter::sortBranches(int32_t root) {
  std::vector<int32_t> order;
  // Each open branch, with the number of its children that are left.
  std::vector<std::pair<int32_t, int>> path;
  auto visit = [&](int32_t child) {
    if (Forest::isLeaf(child))
      return;
    Mark &mark = marks[child];
    ++mark.parents;
    if (mark.state == Mark::Open)
      refuse("a tree has a cycle: {0} leads back to itself",
             ensemble.describe(child));
    if (mark.state == Mark::Closed)
      return;
    if (++visits > maxTreeBranches)
      refuse("its trees have more than {0} branches", maxTreeBranches);
    mark.state = Mark::Open;
    path.emplace_back(child, 2);
  };
  for (visit(root); !path.empty();) {
    if (auto [branch, left] = path.back(); left > 0) {
      visit(ensemble.branches[branch].children[--path.back().second]);
    } else {
      marks[branch].state = Mark::Closed;
      order.push_back(branch);
      path.pop_back();
    }
  }
  std::ranges::reverse(order);
  return order;
}

int64_t ForestWriter::formOf(ArrayRef<int64_t> description) {
  StringRef bytes(reinterpret_cast<const char *>(description.data()),
                  description.size() * sizeof(int64_t));
  return forms.try_emplace(bytes, forms.size()).first->second;
}

int64_t ForestWriter::formOf(int32_t child) {
  if (!Forest::isLeaf(child))
    return marks[child].form;
  SmallVector<int64_t> description{-1};
  for (const Ensemble::Vote &vote : votesOf(Forest::flip(child)))
    description.append({vote.target, std::bit_cast<int64_t>(vote.weight)});
  return formOf(description);
}

void ForestWriter::findForms(ArrayRef<int32_t> order) {
  forms.clear();
  for (int32_t number : llvm::reverse(order)) {
    const Ensemble::Branch &branch = ensemble.branches[number];
    SmallVector<int64_t> description{
        branch.feature, int64_t(branch.mode), branch.missingIsTrue,
        formOf(branch.children[0]), formOf(branch.children[1])};
    for (double operand : branch.operands)
      description.push_back(std::bit_cast<int64_t>(operand));
    marks[number].form = formOf(description);
  }
}

std::optional<int> ForestWriter::findLink(int32_t branch, int64_t feature,
                                          int32_t shared) {
  if (Forest::isLeaf(branch) || marks[branch].parents != 1 ||
      ensemble.branches[branch].feature != feature)
    return std::nullopt;
  for (int side : {0, 1})
    if (formOf(ensemble.branches[branch].children[1 - side]) == formOf(shared))
      return side;
  return std::nullopt;
}

/// The node's children are the ensemble's as yet.
void ForestWriter::addNode(int32_t number) {
  const Ensemble::Branch &head = ensemble.branches[number];
  int side = findLink(head.children[0], head.feature, head.children[1]) ? 0 : 1;
  int32_t shared = head.children[1 - side], rest = head.children[side];
  KeySet toShared(input);
  toShared.add(head, 1 - side);
  while (std::optional<int> next = findLink(rest, head.feature, shared)) {
    toShared.add(ensemble.branches[rest], 1 - *next);
    rest = ensemble.branches[rest].children[*next];
  }

  Forest::Node node{int32_t(head.feature), int32_t(forest.bounds.size())};
  int parity = toShared.appendBounds(forest.bounds);
  if (std::ssize(forest.bounds) > 2 * maxTreeBranches)
    refuse("its trees have more than {0} thresholds", maxTreeBranches);
  node.endBound = int32_t(forest.bounds.size());
  node.children[parity] = shared;
  node.children[1 - parity] = rest;
  for (int32_t child : node.children)
    if (!Forest::isLeaf(child))
      marks[child].isNeeded = true;
  marks[number].node = int32_t(forest.nodes.size());
  forest.nodes.push_back(node);
}

int32_t ForestWriter::addLeaf(int32_t leaf) {
  leaves.emplace_back(Forest::flip(leaf), forest.roots.size());
  return Forest::flip(int32_t(leaves.size()) - 1);
}

void ForestWriter::addTree(int32_t root) {
  std::vector<int32_t> order = sortBranches(root);
  findForms(order);
  size_t first = forest.nodes.size();
  for (int32_t number : order)
    if (number == root || marks[number].isNeeded)
      addNode(number);
  auto renumber = [&](int32_t child) {
    return Forest::isLeaf(child) ? addLeaf(child) : marks[child].node;
  };
  for (Forest::Node &node : MutableArrayRef(forest.nodes).drop_front(first))
    for (int32_t &child : node.children)
      child = renumber(child);
  forest.roots.push_back(renumber(root));
  for (int32_t number : order)
    marks[number] = {};
}

void ForestWriter::addValues() {
  std::vector<TargetRange> ofLeaves(leaves.size()),
      ofTrees(forest.roots.size());
  int64_t treeWidth = 1;
  for (auto [range, leaf] : llvm::zip_equal(ofLeaves, leaves)) {
    for (const Ensemble::Vote &vote : votesOf(leaf.first))
      range.include({vote.target, vote.target + 1});
    ofTrees[leaf.second].include(range);
    forest.width = std::max(forest.width, range.size());
    treeWidth = std::max(treeWidth, ofTrees[leaf.second].size());
  }
  // A few more values cost less than finding out where a leaf's go.
  constexpr int64_t spareValues = 7;
  bool isByTree = treeWidth <= forest.width + spareValues;
  if (isByTree)
    forest.width = treeWidth;
  if (forest.width * std::ssize(leaves) > maxTreeValues)
    refuse("its {0} leaves need {1} values each, which is more than {2} in all",
           leaves.size(), forest.width, maxTreeValues);

  forest.values.assign(forest.width * leaves.size(),
                       Forest::identity(forest.kind));
  double *values = forest.values.data();
  for (auto [range, leaf] : llvm::zip_equal(ofLeaves, leaves)) {
    int64_t start = std::min((isByTree ? ofTrees[leaf.second] : range).first,
                             forest.targets - forest.width);
    forest.starts.push_back(int32_t(start));
    for (const Ensemble::Vote &vote : votesOf(leaf.first)) {
      double &value = values[vote.target - start];
      value = forest.kind == Reduction::Sum   ? value + vote.weight
              : forest.kind == Reduction::Min ? std::min(vote.weight, value)
                                              : std::max(vote.weight, value);
    }
    values += forest.width;
  }
}

Forest ForestWriter::take() {
  for (int32_t root : ensemble.roots)
    addTree(root);
  addValues();
  return std::move(forest);
}

static void requireFeatures(GraphBuilder &b, const Ensemble &ensemble,
                            Tensor x) {
  if (ensemble.branches.empty())
    return;
  auto [lowest, highest] = std::ranges::minmax_element(
      ensemble.branches, {}, &Ensemble::Branch::feature);
  auto describe = [&](auto branch) {
    return ensemble.describe(int32_t(branch - ensemble.branches.begin()));
  };
  if (lowest->feature < 0 || highest->feature >= nn::forest::maxFeatures) {
    auto wrong = lowest->feature < 0 ? lowest : highest;
    refuse("{0} tests feature {1}, which is out of range", describe(wrong),
           wrong->feature);
  }
  std::string name = describe(highest);
  b.require(isLess(highest->feature, x.size(1)),
            "{} tests feature {}, but the input has only {} features",
            {StringRef(name), Dim(highest->feature), x.size(1)});
}

Tensor combineVotes(GraphBuilder &b, const Ensemble &ensemble, Tensor x,
                    Reduction kind, Type element) {
  if (ensemble.targets < 1 || ensemble.targets > maxTreeTargets)
    refuse("it has {0} targets or classes, but must have from 1 to {1}",
           ensemble.targets, maxTreeTargets);
  requireFeatures(b, ensemble, x);
  Tensor totals =
      ForestWriter(ensemble, kind, x.elementType()).take().build(b, x, element);
  if (kind == Reduction::Sum)
    return totals;

  double identity = Forest::identity(kind);
  if (llvm::none_of(ensemble.votes,
                    [&](const auto &vote) { return vote.weight == identity; }))
    return b.select(b.equal(totals, identity), 0.0, totals);
  // Only a count can tell such a vote from none.
  Ensemble counted = ensemble;
  for (Ensemble::Vote &vote : counted.votes)
    vote.weight = 1;
  return b.select(
      b.equal(combineVotes(b, counted, x, Reduction::Sum, element), 0.0), 0.0,
      totals);
}

} // namespace oc::frontend
