// Does the work that follows a single tree once for each leaf, at compile time.
// Converters write isolation forests and AdaBoost as a node for each tree, with
// dozens of operators after it.
//
// Ensures: results are unchanged, but for the sign of a zero.
// Skips:   a model with only one such tree, and a tree whose work ends in
//          several tensors of floats, since each would walk it again.

#include "dialects/nn/Forest.h"
#include "dialects/nn/Queries.h"
#include "passes/Passes.h"
#include "passes/target/Tuning.h"

#include "mlir/IR/IRMapping.h"

namespace oc {

#define GEN_PASS_DEF_FOLDINTOLEAVES
#include "passes/Passes.h.inc"

using namespace nn;

namespace {

/// A tensor with an axis of rows, each of which depends on nothing but its leaf
/// in one tree. The axes before that have size 1.
struct ByLeaf {
  size_t tree;
  int64_t axis;
  /// The same with a position for each leaf in place of each row.
  Tensor table;
};

struct SingleTree {
  ForestOp op;
  Forest forest;
  /// Those that are `ByLeaf`, in order.
  SmallVector<Tensor> values;
};

class LeafFolder {
public:
  explicit LeafFolder(Block &body) : constants(body) {}

  void addTree(ForestOp op, Forest forest);
  /// Gives the result of `op` a table, if it can have one.
  void follow(Operation *op);
  LogicalResult replaceTrees();

private:
  /// The table for an operand that has the rows on `like`'s axis, or null.
  Tensor align(TensorBuilder &b, Tensor operand, const ByLeaf &like);
  /// The one tensor of floats through which a tree's work is used, or null.
  Tensor findOutcome(const SingleTree &tree) const;

  ConstantValues constants;
  std::vector<SingleTree> trees;
  DenseMap<Value, ByLeaf> known;
};

} // namespace

void LeafFolder::addTree(ForestOp op, Forest forest) {
  int64_t leaves = std::ssize(forest.starts);
  if (leaves * forest.targets > tuning::maxLeafTableElements)
    return;
  std::vector<double> table(leaves * forest.targets,
                            Forest::identity(forest.kind));
  for (auto [leaf, start] : llvm::enumerate(forest.starts))
    llvm::copy(forest.valuesOf(int32_t(leaf)),
               &table[leaf * forest.targets + start]);
  OpBuilder builder(op);
  TensorBuilder b(builder, op.getLoc());
  known[op] = {
      trees.size(), 0,
      makeTable(b, table, op.getType().getElementType(), forest.targets)};
  trees.push_back({op, std::move(forest), {Tensor(op.getResult())}});
}

/// The axis of `op`'s result that has the rows which `operand` has on `axis`,
/// if the op keeps them apart.
static std::optional<int64_t> findRowAxis(OpOperand &operand, int64_t axis) {
  Operation *op = operand.getOwner();
  Tensor input = operand.get(), result = op->getResult(0);
  auto unless = [&](bool mixesRows) {
    return mixesRows ? std::nullopt : std::optional(axis);
  };
  if (isPointwise(op) || isa<BroadcastOp>(op))
    return axis;
  if (isa<ReshapeOp>(op)) {
    Shape shape = result.shape();
    return llvm::find(shape, input.size(axis)) - shape.begin();
  }
  if (auto transpose = dyn_cast<TransposeOp>(op))
    return llvm::find(transpose.getOrder(), axis) -
           transpose.getOrder().begin();
  if (auto slice = dyn_cast<SliceOp>(op))
    return unless(slice.getStarts().getValues()[axis] != 0 ||
                  slice.getSteps().getValues()[axis] != 1);
  if (auto concat = dyn_cast<ConcatOp>(op))
    return unless(int64_t(concat.getAxis()) == axis);
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return unless(llvm::is_contained(reduce.getAxes(), axis));
  if (auto softmax = dyn_cast<SoftmaxOp>(op))
    return unless(llvm::is_contained(softmax.getAxes(), axis));
  if (auto gather = dyn_cast<GatherOp>(op))
    return operand.getOperandNumber() == 0
               ? unless(int64_t(gather.getAxis()) <= axis)
               : int64_t(gather.getAxis()) + axis;
  return std::nullopt;
}

Tensor LeafFolder::align(TensorBuilder &b, Tensor operand, const ByLeaf &like) {
  if (auto found = known.find(operand); found != known.end())
    return found->second.tree == like.tree && found->second.axis == like.axis
               ? found->second.table
               : Tensor();
  Shape shape = operand.shape();
  shape[like.axis] = like.table.size(like.axis);
  if (auto broadcast = operand.getDefiningOp<BroadcastOp>())
    operand = broadcast.getInput();
  if (!constants.contains(operand) || operand.size(like.axis) != 1)
    return {};
  Tensor repeated = b.broadcast(operand, shape);
  constants.add(repeated.getDefiningOp());
  return repeated;
}

void LeafFolder::follow(Operation *op) {
  auto *use = llvm::find_if(op->getOpOperands(), [&](OpOperand &operand) {
    return known.contains(operand.get());
  });
  if (use == op->getOpOperands().end() || op->getNumResults() != 1)
    return;
  ByLeaf source = known.at(use->get());
  Tensor result = op->getResult(0);
  std::optional<int64_t> axis = findRowAxis(*use, source.axis);
  Shape shape = result.shape();
  if (!axis || *axis >= result.rank() ||
      shape[*axis] != Tensor(use->get()).size(source.axis) ||
      product(ArrayRef(shape).take_front(*axis)) != 1)
    return;
  shape[*axis] = source.table.size(source.axis);
  if (std::optional<int64_t> size = product(shape).asConstant();
      !size || size > tuning::maxLeafTableElements)
    return;

  OpBuilder builder(op);
  TensorBuilder b(builder, op->getLoc());
  SmallVector<Value> operands;
  for (OpOperand &operand : op->getOpOperands()) {
    // Of a gather, either the input or the indices have rows.
    bool hasRows = !isa<GatherOp>(op) || (operand.getOperandNumber() == 0) ==
                                             (use->getOperandNumber() == 0);
    operands.push_back(hasRows ? align(b, operand.get(), source)
                               : Tensor(operand.get()));
    if (!operands.back())
      return;
  }
  Operation *copy = builder.clone(*op);
  copy->setOperands(operands);
  copy->getResult(0).setType(tensorType(shape, result.elementType()));
  constants.add(copy);
  if (!constants.contains(copy->getResult(0)))
    return;
  known[result] = {source.tree, *axis, Value(copy->getResult(0))};
  trees[source.tree].values.push_back(result);
}

Tensor LeafFolder::findOutcome(const SingleTree &tree) const {
  Tensor outcome;
  DenseSet<Operation *> foldable;
  for (Tensor value : llvm::reverse(tree.values)) {
    bool isUsed = !llvm::all_of(value.getUsers(), [&](Operation *user) {
      return foldable.contains(user);
    });
    if (isUsed && !value.elementType().isF32() && !value.elementType().isF64())
      continue;
    if (isUsed && std::exchange(outcome, value))
      return {};
    foldable.insert(value.getDefiningOp());
  }
  return outcome;
}

LogicalResult LeafFolder::replaceTrees() {
  SmallVector<Tensor> outcomes;
  SmallVector<Value> tables;
  for (const SingleTree &tree : trees)
    if (Tensor outcome = findOutcome(tree);
        outcome && stripReshapes(outcome) != tree.values.front() &&
        known.at(outcome).table.numElements() != 0) {
      outcomes.push_back(outcome);
      tables.push_back(known.at(outcome).table);
    }
  if (tables.empty())
    return success();
  FailureOr<SmallVector<TypedAttr>> evaluated = evaluateConstants(tables);
  if (failed(evaluated))
    return failure();

  for (auto [outcome, table] : llvm::zip_equal(outcomes, *evaluated)) {
    SingleTree &tree = trees[known.at(outcome).tree];
    Forest &forest = tree.forest;
    if (llvm::Error error = readFloats(table).moveInto(forest.values))
      return tree.op.emitError(llvm::toString(std::move(error)));
    forest.kind = Reduction::Sum;
    forest.width = forest.targets =
        std::ssize(forest.values) / std::ssize(forest.starts);
    llvm::fill(forest.starts, 0);
    OpBuilder builder(tree.op);
    TensorBuilder b(builder, tree.op.getLoc());
    outcome.replaceAllUsesWith(
        b.reshape(forest.build(b, tree.op.getInput(), outcome.elementType()),
                  outcome.shape()));
  }
  return success();
}

namespace {
struct FoldIntoLeaves : impl::FoldIntoLeavesBase<FoldIntoLeaves> {
  bool hasWork() override { return hasAny<ForestOp>(); }

  void runOnModel(Block &body) override {
    SmallVector<Operation *> ops = allOps(body);
    auto isSingleTree = [](Operation *op) {
      auto forest = dyn_cast<ForestOp>(op);
      return forest && forest.getRoots().getType().getNumElements() == 1;
    };
    if (llvm::count_if(ops, isSingleTree) < 2)
      return;
    LeafFolder folder(body);
    for (Operation *op : ops) {
      if (!isSingleTree(op)) {
        folder.follow(op);
        continue;
      }
      FailureOr<Forest> forest = Forest::read(cast<ForestOp>(op));
      if (failed(forest))
        return signalPassFailure();
      folder.addTree(cast<ForestOp>(op), std::move(*forest));
    }
    if (failed(folder.replaceTrees()))
      return signalPassFailure();
    eraseDeadOps(body);
  }
};
} // namespace

} // namespace oc
