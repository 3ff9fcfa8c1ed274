// TreeEnsemble, whose branches and leaves are in lists of their own.

#include "dialects/nn/Forest.h"
#include "frontend/graph/Registry.h"
#include "frontend/ops/ml/Scores.h"
#include "frontend/ops/ml/TreeAttributes.h"

namespace oc::frontend {

using nn::Forest;
using Mode = Ensemble::Mode;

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

void registerTreeEnsemble(Registry &registry) {
  registry.add("ai.onnx.ml.TreeEnsemble", 5, convertTreeEnsemble);
}

} // namespace oc::frontend
