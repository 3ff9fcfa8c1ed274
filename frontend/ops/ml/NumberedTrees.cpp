// TreeEnsembleClassifier and TreeEnsembleRegressor.

#include "dialects/nn/Forest.h"
#include "frontend/graph/Registry.h"
#include "frontend/ops/ml/Scores.h"
#include "frontend/ops/ml/TreeAttributes.h"

#include "llvm/ADT/StringSwitch.h"

namespace oc::frontend {

using nn::Forest;
using Mode = Ensemble::Mode;

/// The attribute or its twin, whose name ends in "_as_tensor".
static Numbers readEitherForm(Node &node, const std::string &attribute) {
  SmallVector<float> list = node.reals(attribute);
  std::string twin = attribute + "_as_tensor";
  Numbers numbers =
      node.has(twin) ? readTensorAttribute(node, twin) : Numbers();
  if (list.empty())
    return numbers;
  if (!numbers.values.empty())
    refuse("it has both '{0}' and '{1}'", attribute, twin);
  return {{list.begin(), list.end()}};
}

static Mode parseBranchMode(StringRef name) {
  auto mode = llvm::StringSwitch<std::optional<Mode>>(name)
                  .Case("BRANCH_LEQ", Mode::LessEqual)
                  .Case("BRANCH_LT", Mode::Less)
                  .Case("BRANCH_GTE", Mode::GreaterEqual)
                  .Case("BRANCH_GT", Mode::Greater)
                  .Case("BRANCH_EQ", Mode::Equal)
                  .Case("BRANCH_NEQ", Mode::NotEqual)
                  .Default(std::nullopt);
  if (!mode)
    refuse("attribute 'nodes_modes' has the unknown mode '{0}'", name);
  return *mode;
}

namespace {

/// The attributes of the classifier and the regressor, where a node is a leaf
/// or a branch and is known by the numbers of its tree and of itself.
class NumberedTrees {
public:
  /// The votes' attributes begin with `prefix`.
  NumberedTrees(Node &node, GraphBuilder &b, const std::string &prefix);
  NumberedTrees(const NumberedTrees &) = delete;

  /// The combined votes, plus the base values.
  Tensor score(Aggregate aggregate);

  Ensemble ensemble;
  Numbers base;

private:
  using Name = std::pair<int64_t, int64_t>;

  void readNodes();
  void readVotes(const std::string &prefix);
  /// As `Ensemble::Branch::children`.
  std::optional<int32_t> find(Name name) const;

  Node &node;
  GraphBuilder &b;
  Numbers thresholds, weights;
  std::vector<std::pair<Name, int32_t>> sortedNodes;
  std::vector<Name> branchNames;
};

} // namespace

NumberedTrees::NumberedTrees(Node &node, GraphBuilder &b,
                             const std::string &prefix)
    : base(readEitherForm(node, "base_values")), node(node), b(b),
      thresholds(readEitherForm(node, "nodes_values")),
      weights(readEitherForm(node, prefix + "_weights")) {
  node.ignore("nodes_hitrates");
  node.ignore("nodes_hitrates_as_tensor");
  ensemble.describe = [this](int32_t branch) {
    auto [tree, number] = branchNames[branch];
    return llvm::formatv("node {0} of tree {1}", number, tree).str();
  };
  readNodes();
  readVotes(prefix);
}

std::optional<int32_t> NumberedTrees::find(Name name) const {
  auto found = llvm::partition_point(
      sortedNodes, [&](const auto &entry) { return entry.first < name; });
  if (found == sortedNodes.end() || found->first != name)
    return std::nullopt;
  return found->second;
}

void NumberedTrees::readNodes() {
  Columns columns(node, "nodes_nodeids");
  Axes numbers = columns.integers("nodes_nodeids"),
       trees = columns.integers("nodes_treeids"),
       features = columns.integers("nodes_featureids"),
       missing = columns.integers("nodes_missing_value_tracks_true",
                                  /*isOptional=*/true),
       children[] = {columns.integers("nodes_falsenodeids"),
                     columns.integers("nodes_truenodeids")};
  SmallVector<StringRef> modes = node.texts("nodes_modes");
  columns.requireSize("nodes_modes", modes.size());
  columns.requireSize("nodes_values", thresholds.values.size());

  std::set<int64_t> seenTrees;
  std::vector<size_t> positions;
  for (size_t i = 0; i < columns.size; ++i) {
    bool isLeaf = modes[i] == "LEAF";
    int32_t child = isLeaf ? Forest::flip(int32_t(ensemble.leaves++))
                           : int32_t(positions.size());
    sortedNodes.push_back({{trees[i], numbers[i]}, child});
    // A tree's first node is its root.
    if (seenTrees.insert(trees[i]).second)
      ensemble.roots.push_back(child);
    if (!isLeaf)
      positions.push_back(i);
  }
  llvm::sort(sortedNodes);
  if (auto twice = std::ranges::adjacent_find(sortedNodes, {},
                                              &std::pair<Name, int32_t>::first);
      twice != sortedNodes.end())
    refuse("tree {0} has two nodes with the number {1}", twice->first.first,
           twice->first.second);

  for (size_t i : positions) {
    branchNames.emplace_back(trees[i], numbers[i]);
    ensemble.branches.push_back({parseBranchMode(modes[i]), missing[i] != 0,
                                 features[i], thresholds.values[i]});
    for (int side : {0, 1}) {
      std::optional<int32_t> child = find({trees[i], children[side][i]});
      if (!child)
        refuse("node {0} of tree {1} has the child {2}, which is missing",
               numbers[i], trees[i], children[side][i]);
      ensemble.branches.back().children[side] = *child;
    }
  }
}

void NumberedTrees::readVotes(const std::string &prefix) {
  Columns columns(node, prefix + "_ids");
  Axes targets = columns.integers(prefix + "_ids"),
       trees = columns.integers(prefix + "_treeids"),
       numbers = columns.integers(prefix + "_nodeids");
  columns.requireSize(prefix + "_weights", weights.values.size());
  for (size_t i = 0; i < columns.size; ++i) {
    std::optional<int32_t> voter = find({trees[i], numbers[i]});
    if (!voter)
      refuse("a vote is for node {0} of tree {1}, which is missing", numbers[i],
             trees[i]);
    // Some converters give branches votes too, which no row ends at.
    if (Forest::isLeaf(*voter))
      ensemble.votes.push_back(
          {Forest::flip(*voter), targets[i], weights.values[i]});
  }
}

Tensor NumberedTrees::score(Aggregate aggregate) {
  Tensor x = readFeatureRows(node, b, thresholds.areDoubles);
  Type element = weights.areDoubles ? b.doubleType() : x.elementType();
  Tensor scores = aggregateVotes(b, ensemble, x, aggregate, element);
  if (base.values.empty())
    return scores;
  if (std::ssize(base.values) != ensemble.targets)
    refuse("it has {0} base values for {1} targets or classes",
           base.values.size(), ensemble.targets);
  return b.add(scores,
               nn::makeTable(b, base.values, element, ensemble.targets));
}

static void convertTreeRegressor(Node &node, GraphBuilder &b) {
  NumberedTrees trees(node, b, "target");
  trees.ensemble.targets = node.integer("n_targets");
  auto aggregate =
      llvm::StringSwitch<Aggregate>(
          node.choice("aggregate_function", {"SUM", "AVERAGE", "MIN", "MAX"}))
          .Case("AVERAGE", Aggregate::Average)
          .Case("MIN", Aggregate::Min)
          .Case("MAX", Aggregate::Max)
          .Default(Aggregate::Sum);
  node.setOutput(b.cast(
      transformScores(b, trees.score(aggregate), readPostTransform(node)),
      b.floatType()));
}

/// With two classes, converters give votes to the first alone. Their sum is
/// then the score of the second class: its probability if no vote is negative
/// and no transform makes one, and otherwise a margin.
static void convertTreeClassifier(Node &node, GraphBuilder &b) {
  NumberedTrees trees(node, b, "class");
  Tensor labels = classLabels(node, b, "classlabels_int64s");
  PostTransform transform = readPostTransform(node);
  ArrayRef<Ensemble::Vote> votes = trees.ensemble.votes;
  auto areAllFor = [&](int64_t target) {
    return labels.size(0) == 2 && llvm::all_of(votes, [&](const auto &vote) {
             return vote.target == target;
           });
  };
  bool hasOneScore = areAllFor(0),
       isProbability = (transform == PostTransform::None ||
                        transform == PostTransform::Probit) &&
                       llvm::none_of(votes, [](const auto &vote) {
                         return vote.weight < 0;
                       });
  std::vector<double> &base = trees.base.values;
  trees.ensemble.targets = hasOneScore ? 1 : labels.size(0).getOffset();
  if (labels.size(0) == 2 && !base.empty() && base.size() <= 2)
    base.resize(trees.ensemble.targets);

  Tensor scores = trees.score(Aggregate::Sum);
  if (hasOneScore || (areAllFor(1) && isProbability)) {
    Tensor second = b.slice(scores, 1, scores.size(1) - 1, 1);
    node.setOutput(
        binaryLabels(b, b.less(isProbability ? 0.5 : 0.0, second), labels));
  } else {
    node.setOutput(bestLabels(b, scores, labels));
  }
  if (hasOneScore)
    scores = b.concat(
        {isProbability ? b.sub(1.0, scores) : b.neg(scores), scores}, 1);
  node.setOutput(b.cast(transformScores(b, scores, transform), b.floatType()),
                 1);
}

void registerNumberedTrees(Registry &registry) {
  registry.add("ai.onnx.ml.TreeEnsembleClassifier", 1, convertTreeClassifier);
  registry.add("ai.onnx.ml.TreeEnsembleRegressor", 1, convertTreeRegressor);
}

} // namespace oc::frontend
