#include "passes/Remarks.h"

#include "dialects/nn/Constants.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/ManagedStatic.h"

namespace oc {

static bool showsRemarks = false;

namespace {
/// LLVM destroys it when the tool ends, just before the counts.
struct StatisticsPrinter {
  ~StatisticsPrinter() { llvm::PrintStatistics(llvm::errs()); }
};
} // namespace

static void printStatisticsAtEnd() {
  static llvm::ManagedStatic<StatisticsPrinter> printer;
  llvm::EnableStatistics(/*DoPrintOnExit=*/false);
  llvm::ResetStatistics(); // This creates the counts, which so outlive the
                           // printer.
  *printer;
}

void registerRemarkFlags() {
  namespace cl = llvm::cl;
  static cl::opt<bool, /*ExternalStorage=*/true> remarks(
      "remarks", cl::location(showsRemarks),
      cl::desc("Say what the passes decide, and why"));
  static cl::opt<bool> statistics("statistics",
                                  cl::desc("Count what the passes decide"),
                                  cl::callback([](const bool &isWanted) {
                                    if (isWanted)
                                      printStatisticsAtEnd();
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

} // namespace oc
