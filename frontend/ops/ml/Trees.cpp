// TreeEnsemble, TreeEnsembleClassifier and TreeEnsembleRegressor.

#include "dialects/nn/Forest.h"
#include "frontend/Limits.h"
#include "frontend/graph/Registry.h"
#include "frontend/ops/ml/Ensemble.h"
#include "frontend/ops/ml/Features.h"
#include "frontend/ops/ml/Scores.h"

#include "llvm/ADT/StringSwitch.h"

namespace oc::frontend {

using nn::Forest;
using nn::Reduction;
using Mode = Ensemble::Mode;

namespace {

/// A list of floats, or a tensor, as an attribute gives it.
struct Numbers {
  std::vector<double> values;
  bool areDoubles = false;
};

/// In the order in which TreeEnsemble numbers them.
enum class Aggregate : uint8_t { Average, Sum, Min, Max };

/// Attributes that have an element for each of the same things.
class Columns {
public:
  /// The attribute `first` decides how many those are.
  Columns(Node &node, const std::string &first)
      : node(node), first(first), size(node.integers(first).size()) {
    if (size > 2 * maxTreeValues)
      refuse("attribute '{0}' has more than {1} elements", first,
             2 * maxTreeValues);
  }

  void requireSize(StringRef attribute, size_t given) const {
    if (given != size)
      refuse("attribute '{0}' has {1} elements, but '{2}' has {3}", attribute,
             given, first, size);
  }
  Axes integers(const std::string &attribute, bool isOptional = false) const {
    Axes values = node.integers(attribute);
    if (isOptional && values.empty())
      values.resize(size);
    requireSize(attribute, values.size());
    return values;
  }

  Node &node;
  std::string first;
  size_t size;
};

} // namespace

static Numbers readTensorAttribute(Node &node, const std::string &attribute) {
  Tensor tensor = node.tensor(attribute);
  auto constant = tensor.getDefiningOp<nn::ConstantOp>();
  Type element = tensor.elementType();
  if (!element.isF16() && !element.isF32() && !element.isF64() &&
      !element.isUnsignedInteger(8))
    refuse("attribute '{0}' has elements of type {1}", attribute, element);
  Numbers numbers{.areDoubles = element.isF64()};
  if (llvm::Error error =
          nn::readFloats(constant.getValue()).moveInto(numbers.values))
    refuse("{0}", llvm::toString(std::move(error)));
  return numbers;
}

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

/// The input as a matrix of f32 or f64. A vector is one row.
static Tensor readFeatureRows(Node &node, GraphBuilder &b, bool hasDoubles) {
  Tensor x = asRows(b, numericInput(node));
  if (!x.isFloat())
    return b.cast(x, hasDoubles ? b.doubleType() : b.floatType());
  // A half float must be compared as it is rounded.
  return x.elementType().isF64() ? x : b.roundTo(x, x.elementType());
}

static Tensor aggregateVotes(GraphBuilder &b, const Ensemble &ensemble,
                             Tensor x, Aggregate aggregate, Type element) {
  Tensor totals = combineVotes(b, ensemble, x,
                               aggregate == Aggregate::Min   ? Reduction::Min
                               : aggregate == Aggregate::Max ? Reduction::Max
                                                             : Reduction::Sum,
                               element);
  if (aggregate != Aggregate::Average || ensemble.roots.empty())
    return totals;
  return b.div(totals, double(ensemble.roots.size()));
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

/// An integer attribute that numbers the values of an enumeration up to `last`.
template <typename Enum>
static Enum readNumbered(Node &node, StringRef attribute, Enum fallback,
                         Enum last) {
  int64_t number = node.integer(attribute, int64_t(fallback));
  if (number < 0 || number > int64_t(last))
    refuse("attribute '{0}' is {1}, but must be from 0 to {2}", attribute,
           number, int64_t(last));
  return Enum(number);
}

/// Takes the next set from `members`, where each ends with NaN.
static ArrayRef<double> takeMembers(ArrayRef<double> &members, size_t branch) {
  if (members.empty())
    refuse("attribute 'membership_values' has no set for node {0}", branch);
  ArrayRef<double> set =
      members.take_until([](double x) { return std::isnan(x); });
  members = members.drop_front(std::min(set.size() + 1, members.size()));
  return set;
}

static void convertTreeEnsemble(Node &node, GraphBuilder &b) {
  Type type = node.floatInput(0).elementType();
  node.ignore("nodes_hitrates");
  Columns nodes(node, "nodes_featureids"), leaves(node, "leaf_targetids");
  Numbers modes = readTensorAttribute(node, "nodes_modes"),
          thresholds = readTensorAttribute(node, "nodes_splits"),
          weights = readTensorAttribute(node, "leaf_weights"), allMembers;
  if (node.has("membership_values"))
    allMembers = readTensorAttribute(node, "membership_values");
  nodes.requireSize("nodes_modes", modes.values.size());
  nodes.requireSize("nodes_splits", thresholds.values.size());
  leaves.requireSize("leaf_weights", weights.values.size());
  Axes features = nodes.integers("nodes_featureids"),
       missing = nodes.integers("nodes_missing_value_tracks_true",
                                /*isOptional=*/true),
       children[] = {nodes.integers("nodes_falsenodeids"),
                     nodes.integers("nodes_truenodeids")},
       areLeaves[] = {nodes.integers("nodes_falseleafs"),
                      nodes.integers("nodes_trueleafs")};

  Ensemble ensemble{.leaves = int64_t(leaves.size),
                    .targets = node.integer("n_targets"),
                    .describe = [](int32_t branch) {
                      return "node " + std::to_string(branch);
                    }};
  ArrayRef<double> members = allMembers.values;
  for (size_t i = 0; i < nodes.size; ++i) {
    if (!(modes.values[i] >= 0 && modes.values[i] <= int(Mode::Member)))
      refuse("node {0} has the unknown mode {1:f0}", i, modes.values[i]);
    auto mode = Mode(modes.values[i]);
    ensemble.branches.push_back({mode, missing[i] != 0, features[i],
                                 mode == Mode::Member
                                     ? takeMembers(members, i)
                                     : ArrayRef(thresholds.values[i])});
    for (int side : {0, 1}) {
      bool isLeaf = areLeaves[side][i] != 0;
      int64_t child = children[side][i];
      if (child < 0 || size_t(child) >= (isLeaf ? leaves : nodes).size)
        refuse("node {0} has the child {1} {2}, which is missing", i,
               isLeaf ? "leaf" : "node", child);
      ensemble.branches.back().children[side] =
          isLeaf ? Forest::flip(int32_t(child)) : int32_t(child);
    }
  }
  if (!members.empty())
    refuse("attribute 'membership_values' has more sets than nodes use");
  for (int64_t root : node.integers("tree_roots")) {
    if (root < 0 || size_t(root) >= nodes.size)
      refuse("a tree has the root {0}, which is missing", root);
    ensemble.roots.push_back(int32_t(root));
  }
  for (auto [leaf, target] : llvm::enumerate(leaves.integers("leaf_targetids")))
    ensemble.votes.push_back({int32_t(leaf), target, weights.values[leaf]});

  Tensor x = readFeatureRows(node, b, /*hasDoubles=*/false);
  Tensor scores = aggregateVotes(
      b, ensemble, x,
      readNumbered(node, "aggregate_function", Aggregate::Sum, Aggregate::Max),
      x.elementType());
  node.setOutput(b.cast(
      transformScores(b, scores,
                      readNumbered(node, "post_transform", PostTransform::None,
                                   PostTransform::Probit)),
      type));
}

void registerTrees(Registry &registry) {
  registry.add("ai.onnx.ml.TreeEnsemble", 5, convertTreeEnsemble);
  registry.add("ai.onnx.ml.TreeEnsembleClassifier", 1, convertTreeClassifier);
  registry.add("ai.onnx.ml.TreeEnsembleRegressor", 1, convertTreeRegressor);
}

} // namespace oc::frontend
