// Makes one forest of those that read the same rows, so that they share their
// keys and their code. Forests that are added become one with the same targets,
// and any others one that has their targets side by side.
//
// Ensures: results change only by the order of a sum.
// Skips:   an input with a dynamic number of features, whose checks must come
//          before each forest.

#include "dialects/nn/Forest.h"
#include "dialects/nn/Queries.h"
#include "passes/Passes.h"

#include "llvm/ADT/MapVector.h"

namespace oc {

#define GEN_PASS_DEF_MERGEFORESTS
#include "passes/Passes.h.inc"

using namespace nn;

namespace {

/// A matrix, and which of its columns a forest reads as its features.
struct Source {
  explicit Source(ForestOp op);

  Tensor matrix;
  /// Empty if it reads them as they are.
  SmallVector<int32_t> columns;
};

/// What forests must have in common to be one: the matrix and the block, the
/// type of the values, the kind, and the width.
using Family = std::tuple<Value, Block *, Type, int, int64_t>;
using Families = llvm::MapVector<Family, SmallVector<ForestOp>>;

} // namespace

Source::Source(ForestOp op) : matrix(op.getInput()) {
  auto gather = matrix.getDefiningOp<GatherOp>();
  if (!gather || gather.getAxis() != 1 || gather.getIndices().size() != 1)
    return;
  Tensor whole = gather.getInput();
  DenseElementsAttr indices = matchDense(gather.getIndices().front());
  if (!indices || whole.rank() != 2 || !whole.size(1).isConstant())
    return;
  int64_t size = whole.size(1).getOffset();
  for (const APInt &index : indices.getValues<APInt>())
    columns.push_back(int32_t(std::clamp<int64_t>(
        index.getSExtValue() + (index.isNegative() ? size : 0), 0, size - 1)));
  matrix = whole;
}

static void addToFamily(Families &families, ForestOp op) {
  if (Tensor matrix = Source(op).matrix; matrix.size(1).isConstant())
    families[{matrix, op->getBlock(), op.getType().getElementType(),
              int(op.getKind()), op.getValues().getType().getDimSize(1)}]
        .push_back(op);
}

static void append(Forest &whole, const Forest &part, const Source &source,
                   int64_t firstTarget) {
  auto nodes = int32_t(whole.nodes.size()),
       bounds = int32_t(whole.bounds.size()),
       leaves = int32_t(whole.starts.size());
  auto move = [&](int32_t child) {
    return Forest::isLeaf(child) ? child - leaves : child + nodes;
  };
  for (int32_t root : part.roots)
    whole.roots.push_back(move(root));
  for (const Forest::Node &node : part.nodes)
    whole.nodes.push_back(
        {source.columns.empty() ? node.feature : source.columns[node.feature],
         node.firstBound + bounds,
         node.endBound + bounds,
         {move(node.children[0]), move(node.children[1])}});
  for (int32_t start : part.starts)
    whole.starts.push_back(int32_t(start + firstTarget));
  llvm::append_range(whole.bounds, part.bounds);
  llvm::append_range(whole.values, part.values);
  whole.kind = part.kind;
  whole.width = part.width;
  whole.targets = firstTarget + part.targets;
}

/// A forest before all of a family's `parts`, or null after an error.
static Tensor join(ArrayRef<ForestOp> parts, bool areSideBySide) {
  Forest whole{.targets = 0};
  ForestOp first = parts.front();
  for (ForestOp op : parts) {
    FailureOr<Forest> part = Forest::read(op);
    if (failed(part))
      return {};
    append(whole, *part, Source(op), areSideBySide ? whole.targets : 0);
    if (op->isBeforeInBlock(first))
      first = op;
  }
  OpBuilder builder(first);
  TensorBuilder b(builder, first.getLoc());
  return whole.build(b, Source(first).matrix, first.getType().getElementType());
}

/// The forest whose sums `term` only reshapes, if nothing else uses them.
static ForestOp matchTerm(Tensor term) {
  auto op = stripReshapes(term).getDefiningOp<ForestOp>();
  return op && op.getKind() == Reduction::Sum && isOnlyReshapeOf(term, op)
             ? op
             : nullptr;
}

/// What `op` adds up, if it is an addition or sums a concatenation.
static SmallVector<Value> termsOf(Operation *op) {
  if (isa_and_present<AddOp>(op))
    return op->getOperands();
  auto sum = dyn_cast_if_present<ReduceOp>(op);
  auto concat = sum ? sum.getInput().getDefiningOp<ConcatOp>() : nullptr;
  if (!concat || !concat->hasOneUse() || sum.getKind() != Reduction::Sum ||
      !llvm::all_of(concat.getInputs(), [&](Value term) {
        return term.getType() == sum.getType() && matchTerm(term);
      }))
    return {};
  return concat.getInputs();
}

/// `inner` gets the sums that are part of this one.
static LogicalResult joinTerms(Operation *sum, DenseSet<Operation *> &inner) {
  SmallVector<Value> pending(llvm::reverse(termsOf(sum))), terms;
  Families families;
  while (!pending.empty()) {
    Value term = pending.pop_back_val();
    if (SmallVector<Value> own = termsOf(term.getDefiningOp());
        !own.empty() && term.hasOneUse()) {
      inner.insert(term.getDefiningOp());
      llvm::append_range(pending, llvm::reverse(own));
      continue;
    }
    terms.push_back(term);
    if (ForestOp op = matchTerm(term))
      addToFamily(families, op);
  }

  OpBuilder builder(sum);
  TensorBuilder b(builder, sum->getLoc());
  Tensor result = sum->getResult(0), total;
  auto add = [&](Tensor term) {
    total = total ? b.create<AddOp>(total, term) : term;
  };
  DenseSet<Value> joined;
  for (auto &[family, parts] : families) {
    // With no rows, the same shape does not mean the same targets.
    if (parts.size() < 2 || result.numElements() == 0)
      continue;
    Tensor whole = join(parts, /*areSideBySide=*/false);
    if (!whole)
      return failure();
    add(b.reshape(whole, result.shape()));
    joined.insert(parts.begin(), parts.end());
  }
  if (!total)
    return success();
  for (Value term : terms)
    if (!joined.contains(stripReshapes(term)))
      add(term);
  result.replaceAllUsesWith(total);
  return success();
}

static LogicalResult joinSideBySide(ArrayRef<ForestOp> parts) {
  Tensor whole = join(parts, /*areSideBySide=*/true);
  if (!whole)
    return failure();
  ForestOp first = parts.front();
  for (Operation *user : llvm::to_vector(first->getUsers()))
    if (auto concat = dyn_cast<ConcatOp>(user);
        concat && concat.getAxis() == 1 &&
        llvm::equal(concat.getInputs(), parts,
                    [](Value input, ForestOp op) { return input == op; }))
      concat.replaceAllUsesWith(whole);
  Dim start = 0;
  for (ForestOp op : parts) {
    OpBuilder builder(op);
    Dim count = op.getType().getDimSize(1);
    op.replaceAllUsesWith(
        TensorBuilder(builder, op.getLoc()).slice(whole, 1, start, count));
    start += count;
  }
  return success();
}

namespace {
struct MergeForests : impl::MergeForestsBase<MergeForests> {
  bool hasWork() override { return hasAny<ForestOp>(); }

  void runOnModel(Block &body) override {
    SmallVector<Operation *> ops = allOps(body);
    if (llvm::count_if(ops, llvm::IsaPred<ForestOp>) < 2)
      return;
    DenseSet<Operation *> inner;
    for (Operation *op : llvm::reverse(ops))
      if (!inner.contains(op) && !termsOf(op).empty() &&
          failed(joinTerms(op, inner)))
        return signalPassFailure();
    eraseDeadOps(body);

    Families families;
    body.walk([&](ForestOp op) { addToFamily(families, op); });
    for (auto &[family, parts] : families)
      if (parts.size() > 1 && failed(joinSideBySide(parts)))
        return signalPassFailure();
    eraseDeadOps(body);
  }
};
} // namespace

} // namespace oc
