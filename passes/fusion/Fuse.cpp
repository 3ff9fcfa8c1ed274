// Groups ops into kernels: an anchor with the pointwise work and the views
// around it, or such work alone.
//
// Ensures: outside kernels there are only constants, reshapes, checks, control
//          flow, calls and `nn.bind_dim`; each of the function's results comes
//          from a kernel of its own; only cheap arithmetic runs twice, and its
//          order is unchanged.

#include "dialects/nn/Ops.h"
#include "dialects/nn/Queries.h"
#include "passes/Passes.h"
#include "passes/Remarks.h"
#include "passes/fusion/FusionPlan.h"
#include "passes/target/Tuning.h"

#include "mlir/IR/IRMapping.h"

#include "llvm/ADT/StringExtras.h"

#define DEBUG_TYPE "nn-fuse"
ALWAYS_ENABLED_STATISTIC(madeKernels, "Kernels");
ALWAYS_ENABLED_STATISTIC(fusedOps, "Ops whose results are never stored");
#undef DEBUG_TYPE

namespace oc {

#define GEN_PASS_DEF_FUSE
#include "passes/Passes.h.inc"

using namespace nn;

/// Makes a kernel that computes `result` with `ops`, at the builder's position.
static KernelOp createKernel(OpBuilder builder, Value result,
                             SetVector<Operation *> ops) {
  SmallVector<Operation *> ordered(ops.getArrayRef());
  llvm::sort(ordered,
             [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  SetVector<Value> inputs;
  Location loc = result.getLoc();
  for (Operation *op : ordered) {
    if (isAnchor(op))
      loc = op->getLoc();
    for (Value operand : op->getOperands())
      if (!ops.contains(operand.getDefiningOp()))
        inputs.insert(operand);
  }
  if (ops.empty())
    inputs.insert(result);

  auto kernel =
      KernelOp::create(builder, loc, result.getType(), inputs.getArrayRef());
  Block *body = builder.createBlock(&kernel.getRegion());
  IRMapping mapping;
  for (Value input : inputs)
    mapping.map(input, body->addArgument(input.getType(), loc));
  for (Operation *op : ordered)
    builder.clone(*op, mapping);
  YieldOp::create(builder, loc, mapping.lookup(result));
  return kernel;
}

/// Gives `block` its own copy of the outer ops that no kernel would store.
static void copyFreeOps(Block &block) {
  IRMapping copies;
  auto localize = [&](auto &self, OpOperand &operand) -> void {
    Value value = operand.get();
    Operation *source = value.getDefiningOp();
    if (!source || source->getBlock() == &block ||
        !(isa<BroadcastOp, UnpackOp, ConstantOp>(source) ||
          isStoredNarrow(value)))
      return;
    if (!copies.contains(value)) {
      Operation *copy = OpBuilder(operand.getOwner()).clone(*source);
      for (OpOperand &inner : copy->getOpOperands())
        self(self, inner);
      copies.map(value, copy->getResult(0));
    }
    operand.set(copies.lookup(value));
  };
  for (Operation &op : block)
    for (OpOperand &operand : op.getOpOperands())
      localize(localize, operand);
}

/// Makes a wide concatenation a tree, since a kernel tests each operand in
/// turn.
static void limitWidth(ConcatOp op) {
  constexpr size_t width = tuning::maxKernelOps / 3;
  OpBuilder builder(op);
  while (op.getInputs().size() > 2 * width) {
    SmallVector<Value> groups;
    for (size_t i = 0; i < op.getInputs().size(); i += width)
      groups.push_back(ConcatOp::create(
          builder, op.getLoc(), op.getInputs().drop_front(i).take_front(width),
          op.getAxis()));
    op->setOperands(groups);
  }
}

static void fuseBlock(Block &body, bool plain) {
  for (Operation &op : body) {
    if (isa<KernelOp>(op))
      continue;
    for (Region &region : op.getRegions()) {
      copyFreeOps(region.front());
      fuseBlock(region.front(), plain);
    }
  }
  eraseDeadOps(body);
  auto [inlined, reasons] = planFusion(body, plain);
  for (Operation *op : inlined)
    tally(fusedOps, op);

  // The kernels are put in place once all exist, so that the order of the
  // original ops stays cheap to query.
  SmallVector<std::pair<Operation *, KernelOp>> kernels;
  for (Operation &root : body) {
    if (!isTensorOp(&root) || inlined.contains(&root) || isa<ConstantOp>(root))
      continue;
    SetVector<Operation *> ops;
    ops.insert(&root);
    for (size_t i = 0; i < ops.size(); ++i)
      for (Value operand : ops[i]->getOperands())
        if (inlined.contains(operand.getDefiningOp()))
          ops.insert(operand.getDefiningOp());
    if (ops.size() > 1 || !isa<ReshapeOp>(root))
      kernels.emplace_back(&root, createKernel(OpBuilder(root.getContext()),
                                               root.getResult(0), ops));
  }
  for (auto [root, kernel] : kernels) {
    OpBuilder(root).insert(kernel);
    root->replaceAllUsesWith(kernel.getResults());
    tally(madeKernels, kernel);
    if (wantsRemarks())
      remark(kernel, "fused " + llvm::join(kernel.getNodeNames(), ", ") +
                         "; the result is stored because " + reasons[root]);
  }
  eraseDeadOps(body);
}

namespace {
struct Fuse : impl::FuseBase<Fuse> {
  using Base::Base;

  void runOnModel(Block &body) override {
    for (Operation *op : allOps(body))
      if (auto concat = dyn_cast<ConcatOp>(op))
        limitWidth(concat);
    fuseBlock(body, plain);

    Operation *exit = body.getTerminator();
    DenseSet<Value> returned;
    for (OpOperand &result : exit->getOpOperands()) {
      Value source = stripReshapes(result.get());
      if (!source.getDefiningOp<KernelOp>() || !returned.insert(source).second)
        result.set(createKernel(OpBuilder(exit), result.get(), {}).getResult());
    }
  }
};
} // namespace

} // namespace oc
