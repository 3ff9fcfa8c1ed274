// Gives each forest the tables that its kernel reads.
//
// Ensures:  no `nn.forest` is left, and results are unchanged.
// Skips:    the tables of a sieve, where no block of rows would gain by them.

#include "dialects/nn/ForestTables.h"
#include "dialects/nn/Queries.h"
#include "passes/Passes.h"
#include "passes/Remarks.h"
#include "passes/forest/ForestCost.h"
#include "passes/forest/SieveTables.h"
#include "passes/forest/WalkTables.h"

namespace oc {

#define GEN_PASS_DEF_PACKFORESTS
#include "passes/Passes.h.inc"

using namespace nn;
using namespace nn::forest;

namespace {
/// The tables that both ways share.
struct LeafTables {
  LeafTables(const Forest &forest, ArrayRef<Tree> all,
             ArrayRef<int64_t> rootSteps);

  std::vector<int64_t> trees, starts;
  std::vector<double> values;
  int64_t mostLeaves = 1;
};
} // namespace

LeafTables::LeafTables(const Forest &forest, ArrayRef<Tree> all,
                       ArrayRef<int64_t> rootSteps) {
  int64_t splits = 0;
  bool areUniform = true;
  for (auto [tree, root] : llvm::zip_equal(all, rootSteps)) {
    int64_t start = forest.starts[tree.leaves.front()];
    trees.insert(trees.end(), {root, std::ssize(starts),
                               std::ssize(tree.leaves), splits, start});
    for (int32_t leaf : tree.leaves) {
      starts.push_back(forest.starts[leaf]);
      areUniform &= starts.back() == start;
      llvm::append_range(values, forest.valuesOf(leaf));
    }
    splits += std::ssize(tree.splits);
    mostLeaves = std::max(mostLeaves, std::ssize(tree.leaves));
  }
  if (areUniform)
    starts.clear();
  // A kernel may load as many values for each tree as the largest one has.
  if (forest.width == 1)
    values.resize(values.size() + tuning::maxPermutedLeaves);
}

static SieveTables sieveIfItPays(ForestOp op, ArrayRef<Tree> trees,
                                 const WalkTables &walk) {
  std::optional<SieveTables> sieve =
      SieveTables::make(trees, op.getInput().getType().getElementType());
  if (!sieve) {
    remark(op, "its trees are only walked: they share nodes, or have too many "
               "thresholds");
    return {};
  }
  ForestCost cost({.trees = std::ssize(trees),
                   .columns = std::ssize(walk.columns),
                   .depth = walk.depth,
                   .searches = std::ssize(sieve->searches) / SearchFields,
                   .parities = std::ssize(sieve->parities),
                   .splits = std::ssize(sieve->splits) / SplitFields,
                   .sets = sieve->sets});
  if (cost.leastSievedRows() >
      std::min(tuning::sievedRows, Tensor(op.getInput()).size(0).bounds().high))
    return {};
  return std::move(*sieve);
}

static LogicalResult pack(ForestOp op, bool plain) {
  FailureOr<Forest> forest = Forest::read(op);
  if (failed(forest))
    return failure();
  std::vector<Tree> trees = listTrees(*forest);
  WalkTables walk(trees, op.getInput().getType().getElementType());
  SieveTables sieve = plain ? SieveTables() : sieveIfItPays(op, trees, walk);
  LeafTables leaves(*forest, trees, walk.rootSteps);

  OpBuilder builder(op);
  TensorBuilder b(builder, op.getLoc());
  Type word = b.int32Type();
  Value operands[] = {
      op.getInput(),
      makeTable(b, leaves.trees, word, TreeFields),
      makeTable(b, leaves.values, op.getType().getElementType(), forest->width),
      makeTable(b, leaves.starts, word),
      makeTable(b, walk.columns, word),
      makeTable(b, walk.steps, builder.getIntegerType(walk.bits), StepFields),
      makeTable(b, sieve.searches, word, SearchFields),
      makeTable(b, sieve.cuts, op.getBounds().getType().getElementType()),
      makeTable(b, sieve.parities, word),
      makeTable(b, sieve.splits, builder.getIntegerType(16, /*isSigned=*/false),
                SplitFields)};
  PackedForestOp::Properties properties{
      .categories = builder.getI64IntegerAttr(walk.categories),
      .depth = builder.getI64IntegerAttr(walk.depth),
      .kind = op.getKindAttr(),
      .leaves = builder.getI64IntegerAttr(leaves.mostLeaves),
      .sets = builder.getI64IntegerAttr(sieve.sets)};
  op.replaceAllUsesWith(b.create<PackedForestOp>(
      TypeRange(op.getType()), ValueRange(operands), properties));
  return success();
}

namespace {
struct PackForests : impl::PackForestsBase<PackForests> {
  using Base::Base;

  bool hasWork() override { return hasAny<ForestOp>(); }

  void runOnModel(Block &body) override {
    SmallVector<ForestOp> forests;
    body.walk([&](ForestOp op) { forests.push_back(op); });
    for (ForestOp op : forests)
      if (failed(pack(op, plain)))
        return signalPassFailure();
    if (!forests.empty())
      eraseDeadOps(body);
  }
};
} // namespace

} // namespace oc
