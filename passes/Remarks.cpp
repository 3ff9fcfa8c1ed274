#include "passes/Remarks.h"

#include "dialects/nn/Constants.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/CommandLine.h"

namespace oc {

static bool showsRemarks = false;

void registerRemarkFlags() {
  namespace cl = llvm::cl;
  static cl::opt<bool, /*ExternalStorage=*/true> remarks(
      "remarks", cl::location(showsRemarks),
      cl::desc("Say what the passes decide, and why"));
  static cl::opt<bool> statistics(
      "statistics", cl::desc("Count what the passes decide"),
      cl::callback([](const bool &isWanted) {
        if (isWanted)
          llvm::EnableStatistics(/*DoPrintOnExit=*/false);
      }));
}

bool wantsRemarks() { return showsRemarks; }

static bool isEvaluated(Operation *op) {
  auto function = op->getParentOfType<func::FuncOp>();
  return function && function.getName() == nn::evaluatedFunctionName;
}

void remark(Operation *op, const Twine &message) {
  if (showsRemarks && !isEvaluated(op))
    emitRemark(op->getLoc(), message);
}

void tally(llvm::TrackingStatistic &statistic, Operation *op) {
  if (llvm::AreStatisticsEnabled() && !isEvaluated(op))
    ++statistic;
}

void printStatistics() {
  if (!llvm::AreStatisticsEnabled())
    return;
  llvm::PrintStatistics(llvm::errs());
  llvm::ResetStatistics();
}

} // namespace oc
