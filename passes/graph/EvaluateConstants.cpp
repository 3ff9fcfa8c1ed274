// Replaces the values that depend on constants alone by their results, which
// one JIT-compiled function computes.
//
// Ensures: the results are the same bytes on every build machine.
// Skips:   what is smaller to keep as it is: a broadcast, an iota, a cast that
//          widens stored weights, and anything that far outgrows its sources.

#include "dialects/nn/Constants.h"
#include "dialects/nn/Ops.h"
#include "passes/Passes.h"

namespace oc {

#define GEN_PASS_DEF_EVALUATECONSTANTS
#include "passes/Passes.h.inc"

using namespace nn;

/// A result may be this large whatever it is made from.
constexpr int64_t alwaysAffordableBytes = 16 << 20;
/// Beyond that it may be this many times its sources, as packed weights can be.
constexpr int64_t affordableGrowth = 8;

static int64_t bytesOf(Value value) {
  return byteSize(value.getType()).getOffset();
}

static bool onlyExpands(Operation *op) {
  if (isa<ReshapeOp>(op))
    op = stripReshapes(op->getResult(0)).getDefiningOp();
  if (auto cast = dyn_cast<CastOp>(op))
    return bytesOf(cast) > bytesOf(cast.getInput()) &&
           bytesOf(cast) > int64_t(maxInlineBytes);
  return isa<BroadcastOp, IotaOp, ConstantOp>(op);
}

namespace {
struct EvaluateConstants : impl::EvaluateConstantsBase<EvaluateConstants> {
  using Base::Base;

  /// The constant values that are worth storing and that the rest needs.
  SmallVector<Value> findRoots(Block &body) {
    ConstantValues constants(body);
    DenseMap<Value, int64_t> sourceBytes;
    for (Operation &op : body) {
      if (op.getNumResults() != 1 || !constants.contains(op.getResult(0)))
        continue;
      int64_t bytes = isa<ConstantOp>(op) ? bytesOf(op.getResult(0)) : 0;
      for (Value operand : op.getOperands())
        bytes = std::min(bytes + sourceBytes[operand], maxAxisSize);
      sourceBytes[op.getResult(0)] = bytes;
    }

    SmallVector<Value> roots;
    DenseSet<Value> needed;
    for (Operation &op : llvm::reverse(body)) {
      if (op.getNumResults() == 1 && constants.contains(op.getResult(0))) {
        Value value = op.getResult(0);
        if (!needed.contains(value))
          continue;
        int64_t bytes = bytesOf(value), sources = sourceBytes[value];
        if (!onlyExpands(&op) && std::max(bytes, sources) <= maxBytes &&
            bytes <=
                std::max(alwaysAffordableBytes, sources * affordableGrowth)) {
          roots.push_back(value);
          continue;
        }
      }
      needed.insert_range(op.getOperands());
    }
    return roots;
  }

  void runOnModel(Block &body) override {
    SmallVector<Value> roots = findRoots(body);
    if (roots.empty())
      return markAllAnalysesPreserved();
    FailureOr<SmallVector<TypedAttr>> results = evaluateConstants(roots);
    if (failed(results))
      return signalPassFailure();
    for (auto [root, result] : llvm::zip_equal(roots, *results)) {
      OpBuilder builder(root.getDefiningOp());
      root.replaceAllUsesWith(
          ConstantOp::create(builder, root.getLoc(), result));
    }
    eraseDeadOps(body);
  }
};
} // namespace

} // namespace oc
