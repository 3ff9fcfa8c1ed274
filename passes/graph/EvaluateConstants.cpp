// Replaces the values that depend on constants alone by their results, which
// the dialect's evaluator computes together.
//
// Ensures: the results are the same bytes on every build machine.
// Skips:   what is smaller to keep as it is: a broadcast, an iota, the widening
//          of stored weights, and anything that far outgrows its sources.

#include "dialects/nn/Constants.h"
#include "dialects/nn/Ops.h"
#include "dialects/nn/Queries.h"
#include "passes/Passes.h"
#include "passes/target/Tuning.h"

namespace oc {

#define GEN_PASS_DEF_EVALUATECONSTANTS
#include "passes/Passes.h.inc"

using namespace nn;

static int64_t bytesOf(Value value) {
  return byteSize(value.getType()).getOffset();
}

static bool onlyExpands(Operation *op) {
  if (isa<BroadcastOp, IotaOp, ConstantOp>(op))
    return true;
  if (bytesOf(op->getResult(0)) <= int64_t(maxInlineBytes))
    return false;
  if (isa<CastOp>(op) &&
      stripReshapes(op->getOperand(0)).getDefiningOp<IotaOp>())
    return bytesOf(op->getResult(0)) > smallConstantBytes;
  if (!isa<ViewOpInterface>(op))
    return isWidening(op);
  Operation *source = op->getOperand(0).getDefiningOp();
  if (isa<ConstantOp>(source))
    return false;

  bool isLarge = bytesOf(op->getResult(0)) > smallConstantBytes;
  return (isLarge || isStoredNarrow(op->getResult(0))) && onlyExpands(source);
}

namespace {
struct EvaluateConstants : impl::EvaluateConstantsBase<EvaluateConstants> {
  using Base::Base;

  /// The constant values that are worth storing and that the rest needs.
  SmallVector<Value> findRoots(Block &body) {
    ConstantValues constants;
    DenseMap<Value, int64_t> sourceBytes;
    SmallVector<Operation *> ops = allOps(body);
    auto constantResult = [&](Operation *op) -> Value {
      return op->getNumResults() == 1 && constants.contains(op->getResult(0))
                 ? op->getResult(0)
                 : Value();
    };
    for (Operation *op : ops) {
      constants.add(op);
      Value value = constantResult(op);
      if (!value)
        continue;
      int64_t bytes = isa<ConstantOp>(op) ? bytesOf(value) : 0;
      for (Value operand : op->getOperands())
        bytes = std::min(bytes + sourceBytes[operand], maxAxisSize);
      sourceBytes[value] = bytes;
    }

    SmallVector<Value> roots;
    DenseSet<Value> needed;
    int64_t allowance = tuning::totalAffordableBytes;
    for (Operation *op : llvm::reverse(ops)) {
      if (Value value = constantResult(op)) {
        if (!needed.contains(value))
          continue;
        int64_t bytes = bytesOf(value), sources = sourceBytes[value];
        int64_t excess =
            bytes <= sources * tuning::affordableGrowth ? 0 : bytes;
        if (!onlyExpands(op) && std::max(bytes, sources) <= maxBytes &&
            excess <= std::min(tuning::alwaysAffordableBytes, allowance)) {
          allowance -= excess;
          roots.push_back(value);
          continue;
        }
      }
      needed.insert_range(op->getOperands());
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
