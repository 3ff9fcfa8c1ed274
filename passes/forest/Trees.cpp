#include "passes/forest/Trees.h"

namespace oc {

using nn::Forest;

/// For each node, the first at or below it that has something to decide.
static std::vector<int32_t> skipIdleNodes(const Forest &forest) {
  std::vector<int32_t> next(forest.nodes.size());
  for (int32_t number = int32_t(next.size()) - 1; number >= 0; --number) {
    const Forest::Node &node = forest.nodes[number];
    int32_t child = node.children[0];
    if (!forest.boundsOf(node).empty() && child != node.children[1])
      next[number] = number;
    else
      next[number] = Forest::isLeaf(child) ? child : next[child];
  }
  return next;
}

std::vector<Tree> listTrees(const Forest &forest) {
  std::vector<int32_t> deciding = skipIdleNodes(forest);
  auto resolve = [&](int32_t child) {
    return Forest::isLeaf(child) ? child : deciding[child];
  };
  constexpr int32_t unseen = -1;
  std::vector<int32_t> splitOf(forest.nodes.size(), unseen);

  std::vector<Tree> trees;
  for (int32_t root : forest.roots) {
    Tree &tree = trees.emplace_back();
    struct Way {
      int32_t parent, side, child;
    };
    std::vector<Way> pending{{unseen, 0, resolve(root)}}, toLeaves;
    std::vector<int32_t> reached;
    while (!pending.empty()) {
      Way way = pending.back();
      pending.pop_back();
      if (Forest::isLeaf(way.child)) {
        toLeaves.push_back(way);
      } else if (std::exchange(splitOf[way.child], 0) != unseen) {
        tree.hasJoins = true;
      } else {
        reached.push_back(way.child);
        for (int32_t side : {1, 0})
          pending.push_back({way.child, side,
                             resolve(forest.nodes[way.child].children[side])});
      }
    }
    // Only the forest's own order is sure to have both parents of a join first.
    if (tree.hasJoins)
      llvm::sort(reached);

    for (auto [split, number] : llvm::enumerate(reached))
      splitOf[number] = int32_t(split);
    for (int32_t number : reached) {
      const Forest::Node &node = forest.nodes[number];
      tree.splits.push_back({node.feature, forest.boundsOf(node), {}});
      for (int32_t side : {0, 1})
        if (int32_t child = resolve(node.children[side]);
            !Forest::isLeaf(child))
          tree.splits.back().children[side] = splitOf[child];
    }
    for (const Way &way : toLeaves) {
      if (way.parent != unseen)
        tree.splits[splitOf[way.parent]].children[way.side] =
            Forest::flip(int32_t(tree.leaves.size()));
      tree.leaves.push_back(Forest::flip(way.child));
    }
    for (int32_t number : reached)
      splitOf[number] = unseen;
  }
  return trees;
}

} // namespace oc
