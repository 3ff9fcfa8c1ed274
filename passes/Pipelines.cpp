// The whole way from imported IR to the LLVM dialect.

#include "dialects/nn/Constants.h"
#include "dialects/nn/Ops.h"
#include "dialects/rt/Ops.h"
#include "passes/Passes.h"
#include "passes/target/Cpu.h"

#include "mlir/Conversion/Passes.h"
#include "mlir/Transforms/Passes.h"

namespace oc {

#define GEN_PASS_REGISTRATION
#include "passes/Passes.h.inc"

static void addCleanup(OpPassManager &pm) {
  pm.addPass(createCanonicalizerPass());
  pm.addPass(createCSEPass());
}

static void addGraphPasses(OpPassManager &pm, const PipelineOptions &options) {
  if (!options.optimize)
    return pm.addPass(createExpandComposites({.all = true}));
  // The patterns look at the values of scalars, which may be computed.
  addCleanup(pm);
  pm.addPass(createEvaluateConstants({.maxBytes = nn::smallConstantBytes}));
  addCleanup(pm);
  pm.addPass(createRecognizeComposites());
  pm.addPass(createExpandGroupNorm());
  pm.addPass(createPropagateLayout());
  pm.addPass(createExpandComposites());
  addCleanup(pm);
  pm.addPass(createSinkWidening());
  addCleanup(pm);
  pm.addPass(createNarrowProducts());
  pm.addPass(createMarkCountingFilters());
  pm.addPass(createFoldBatchNorm());
  pm.addPass(createChooseConvolutions({.winograd = options.winograd}));
  pm.addPass(createSplitReductions());
  pm.addPass(createPackWeights());
  addCleanup(pm);
  // Weights are transposed, scaled and packed in one sweep.
  pm.addPass(createEvaluateConstants());
  addCleanup(pm);
  pm.addPass(createZeroDenormalWeights());
  pm.addPass(createBoundWeights());
}

static void addLLVMPasses(OpPassManager &pm) {
  pm.addPass(createSCFToControlFlowPass());
  pm.addPass(createLowerRuntime());
  pm.addPass(createConvertVectorToLLVMPass());
  pm.addPass(createConvertToLLVMPass());
  pm.addPass(createReconcileUnrealizedCastsPass());
}

static void addStage(OpPassManager &pm, const PipelineOptions &options,
                     Stage stage) {
  bool plain = !options.optimize;
  switch (stage) {
  case Stage::Imported:
    return;
  case Stage::Optimized:
    return addGraphPasses(pm.nest<func::FuncOp>(), options);
  case Stage::Fused:
    return pm.addNestedPass<func::FuncOp>(createFuse({.plain = plain}));
  case Stage::Planned:
    return pm.addNestedPass<func::FuncOp>(createPlanMemory());
  case Stage::Loops:
    return pm.addPass(createEmitLoops({.cpu = options.cpu, .plain = plain}));
  case Stage::LLVM:
    return addLLVMPasses(pm);
  }
}

void buildPipeline(OpPassManager &pm, const PipelineOptions &options,
                   Stage current, Stage last) {
  for (Stage stage : {Stage::Optimized, Stage::Fused, Stage::Planned,
                      Stage::Loops, Stage::LLVM})
    if (current < stage && stage <= last)
      addStage(pm, options, stage);
}

Stage findStage(ModuleOp module) {
  if (module->hasAttr(rt::RTDialect::weightsAttrName))
    return Stage::LLVM;
  if (module->hasAttr(rt::RTDialect::inputsAttrName))
    return Stage::Loops;
  // The graph passes and the memory plan can be repeated, but not the fusion.
  WalkResult kernels =
      module.walk([](nn::KernelOp) { return WalkResult::interrupt(); });
  return kernels.wasInterrupted() ? Stage::Fused : Stage::Imported;
}

void buildEvaluationPipeline(OpPassManager &pm) {
  PipelineOptions plain{.cpu = Cpu::baseline().name.str(), .optimize = false};
  addStage(pm, plain, Stage::Optimized);
  addStage(pm, {}, Stage::Fused);
  for (Stage stage : {Stage::Planned, Stage::Loops, Stage::LLVM})
    addStage(pm, plain, stage);
}

namespace {
struct PipelineFlags : PassPipelineOptions<PipelineFlags> {
  Option<std::string> cpu{*this, "cpu",
                          llvm::cl::desc("The CPU to generate for"),
                          llvm::cl::init("host")};
  Option<bool> plain{*this, "plain", llvm::cl::desc("The pipeline of -O0")};

  Option<bool> winograd{*this, "winograd",
                        llvm::cl::desc("Allow Winograd's convolutions"),
                        llvm::cl::init(true)};

  PipelineOptions get() const {
    return {.cpu = cpu, .optimize = !plain, .winograd = winograd};
  }
};
} // namespace

void registerPassesAndPipelines() {
  registerOCPasses();
  registerTransformsPasses();
  registerSCFToControlFlowPass();
  registerConvertVectorToLLVMPass();
  registerConvertToLLVMPass();
  registerReconcileUnrealizedCastsPass();

  auto registerStage = [](StringRef name, StringRef doc, Stage stage) {
    PassPipelineRegistration<PipelineFlags>(
        name, doc, [stage](OpPassManager &pm, const PipelineFlags &flags) {
          addStage(pm, flags.get(), stage);
        });
  };
  registerStage("nn-optimize", "All passes on the graph", Stage::Optimized);
  registerStage("loops-to-llvm", "From loops to the LLVM dialect", Stage::LLVM);
  PassPipelineRegistration<PipelineFlags>(
      "nn-to-llvm", "From imported IR to the LLVM dialect",
      [](OpPassManager &pm, const PipelineFlags &flags) {
        buildPipeline(pm, flags.get());
      });
}

} // namespace oc
