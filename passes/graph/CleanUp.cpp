// Runs MLIR's `canonicalize` and `cse`.
//
// Skips: a model that no pass has changed since the last time.

#include "passes/Passes.h"

#include "mlir/Transforms/Passes.h"

namespace oc {
#define GEN_PASS_DEF_CLEANUP
#include "passes/Passes.h.inc"

namespace {
/// The pass manager drops this as soon as a pass changes the model.
struct Cleanliness {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Cleanliness)
  explicit Cleanliness(Operation *) {}
};

struct CleanUp : impl::CleanUpBase<CleanUp> {
  bool hasWork() override { return !getCachedAnalysis<Cleanliness>(); }

  void runOnModel(Block &) override {
    OpPassManager steps(func::FuncOp::getOperationName());
    // No region has several blocks, or arguments that could be dropped.
    steps.addPass(
        createCanonicalizerPass(GreedyRewriteConfig()
                                    .setUseTopDownTraversal()
                                    .setRegionSimplificationLevel(
                                        GreedySimplifyRegionLevel::Disabled)));
    steps.addPass(createCSEPass());
    if (failed(runPipeline(steps, getOperation())))
      return signalPassFailure();
    getAnalysis<Cleanliness>();
    markAnalysesPreserved<Cleanliness>();
  }
};
} // namespace
} // namespace oc
