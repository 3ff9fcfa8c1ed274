// The whole way from imported IR to the LLVM dialect.

#include "dialects/nn/Constants.h"
#include "dialects/nn/Ops.h"
#include "dialects/rt/Ops.h"
#include "passes/Passes.h"
#include "passes/Remarks.h"
#include "passes/target/Cpu.h"

#include "mlir/Conversion/Passes.h"
#include "mlir/Transforms/Passes.h"

namespace oc {

#define GEN_PASS_REGISTRATION
#include "passes/Passes.h.inc"

static void addGraphPasses(OpPassManager &pm, const PipelineOptions &options) {
  pm.addPass(createLayOutStates());
  if (!options.optimize) {
    pm.addPass(createPackForests({.plain = true}));
    return pm.addPass(createExpandComposites({.all = true}));
  }
  // The patterns look at the values of scalars, which may be computed.
  pm.addPass(createCleanUp());
  pm.addPass(createEvaluateConstants({.maxBytes = nn::smallConstantBytes}));
  pm.addPass(createCleanUp());
  pm.addPass(createFoldIntoLeaves());
  pm.addPass(createMergeForests());
  pm.addPass(createPackForests());
  pm.addPass(createRecognizeComposites());
  pm.addPass(createExpandGroupNorm());
  pm.addPass(createPropagateLayout());
  pm.addPass(createSplitAttention());
  pm.addPass(createExpandComposites());
  pm.addPass(createCleanUp());
  pm.addPass(createSplitGathers());
  pm.addPass(createChoosePools());
  pm.addPass(createSwapFactors());
  pm.addPass(createSinkWidening());
  pm.addPass(createCleanUp());
  pm.addPass(createNarrowProducts());
  pm.addPass(createPackBlocks());
  pm.addPass(createNarrowScales());
  pm.addPass(createMarkCountingFilters());
  pm.addPass(createFoldBatchNorm());
  pm.addPass(createChooseConvolutions(
      {.winograd = options.winograd, .bf16 = options.bf16}));
  if (options.bf16)
    pm.addPass(createRoundFactors());
  pm.addPass(createSplitReductions());
  pm.addPass(createPackWeights());
  pm.addPass(createCleanUp());
  // Weights are transposed, scaled and packed in one sweep.
  pm.addPass(createEvaluateConstants());
  pm.addPass(createCleanUp());
  pm.addPass(createZeroDenormalWeights());
  pm.addPass(createBoundWeights());
  pm.addPass(createMarkSparseProducts());
  pm.addPass(createFormBands());
}

static void addLLVMPasses(OpPassManager &pm) {
  pm.addNestedPass<func::FuncOp>(createSCFToControlFlowPass());
  pm.addPass(createLowerRuntime());
  pm.addPass(createConvertFunctions());
}

static void addFusion(OpPassManager &pm, const PipelineOptions &options) {
  // Optimized IR has composites, which the plain path spells out.
  if (!options.optimize)
    pm.addPass(createExpandComposites({.all = true}));
  pm.addPass(createFuse({.plain = !options.optimize}));
  if (!options.optimize)
    return;
  pm.addPass(createSplitKernels());
  pm.addPass(createPlaceResults());
  pm.addPass(createMergeKernels());
}

static void addStage(OpPassManager &pm, const PipelineOptions &options,
                     Stage stage) {
  switch (stage) {
  case Stage::Imported:
    return;
  case Stage::Optimized:
    addGraphPasses(pm.nest<func::FuncOp>(), options);
    break;
  case Stage::Fused:
    addFusion(pm.nest<func::FuncOp>(), options);
    break;
  case Stage::Planned:
    pm.addNestedPass<func::FuncOp>(createPlanMemory());
    break;
  case Stage::Scheduled:
    pm.addNestedPass<func::FuncOp>(createChooseSchedules(
        {.cpu = options.cpu, .plain = !options.optimize}));
    break;
  case Stage::Loops:
    pm.addPass(createOutlineKernels());
    pm.addPass(createEmitKernels({.cpu = options.cpu}));
    return pm.addPass(createEmitEntry());
  case Stage::LLVM:
    return addLLVMPasses(pm);
  }
  pm.addPass(createRecordStage({nn::stringifyStage(stage).str()}));
}

void buildPipeline(OpPassManager &pm, const PipelineOptions &options,
                   Stage current, Stage last) {
  while (current < last) {
    current = static_cast<Stage>(llvm::to_underlying(current) + 1);
    addStage(pm, options, current);
  }
}

Stage findStage(ModuleOp module) {
  if (module->hasAttr(rt::RTDialect::weightsAttrName))
    return Stage::LLVM;
  if (module->hasAttr(rt::RTDialect::inputsAttrName))
    return Stage::Loops;
  Stage stage = Stage::Imported;
  if (auto name =
          module->getAttrOfType<StringAttr>(nn::NNDialect::stageAttrName))
    stage = nn::symbolizeStage(name).value_or(stage);
  bool lacksSchedule = false;
  module.walk([&](nn::KernelOp kernel) {
    bool isPlanned = kernel.getPlaces() && !kernel.getReused();
    stage = std::max(stage, isPlanned ? Stage::Planned : Stage::Fused);
    lacksSchedule |= !kernel.getSchedule() && !kernel.getFunction();
  });
  // A schedule that is deleted is chosen again, and the others are kept.
  return lacksSchedule ? std::min(stage, Stage::Planned) : stage;
}

void buildEvaluationPipeline(OpPassManager &pm) {
  PipelineOptions plain{.cpu = Cpu::baseline().name.str(), .optimize = false};
  addStage(pm, plain, Stage::Optimized);
  pm.addNestedPass<func::FuncOp>(createFuse());
  addStage(pm, plain, Stage::Planned);
  pm.addNestedPass<func::FuncOp>(
      createChooseSchedules({.cpu = plain.cpu, .exact = true}));
  buildPipeline(pm, plain, Stage::Scheduled);
}

namespace {
/// A pipeline has the options of the stages that it runs.
template <Stage After, Stage Last>
struct PipelineFlags : PassPipelineOptions<PipelineFlags<After, Last>> {
  template <typename T>
  using Flag = std::optional<typename PipelineFlags::template Option<T>>;

  PipelineFlags() {
    using llvm::cl::desc, llvm::cl::init;
    if (After < Stage::Loops && Last >= Stage::Loops)
      cpu.emplace(*this, "cpu", desc("The CPU to generate for"), init("host"));
    if (After < Stage::Scheduled)
      plain.emplace(*this, "plain", desc("The pipeline of -O0"));
    if (After < Stage::Optimized) {
      winograd.emplace(*this, "winograd", desc("Allow Winograd's convolutions"),
                       init(true));
      bf16.emplace(*this, "bf16", desc("Multiply by weights in bf16"));
    }
  }

  Flag<std::string> cpu;
  Flag<bool> plain, winograd, bf16;
};
} // namespace

template <Stage After, Stage Last>
static void registerStages(StringRef name, StringRef doc) {
  using Flags = PipelineFlags<After, Last>;
  PassPipelineRegistration<Flags>(
      name, doc, [](OpPassManager &pm, const Flags &flags) {
        buildPipeline(pm,
                      {.cpu = flags.cpu ? flags.cpu->getValue() : "",
                       .optimize = !(flags.plain && *flags.plain),
                       .winograd = flags.winograd && *flags.winograd,
                       .bf16 = flags.bf16 && *flags.bf16},
                      After, Last);
      });
}

void registerPassesAndPipelines() {
  registerOCPasses();
  registerTransformsPasses();
  registerSCFToControlFlowPass();
  registerConvertVectorToLLVMPass();
  registerConvertToLLVMPass();
  registerReconcileUnrealizedCastsPass();

  registerStages<Stage::Imported, Stage::Optimized>("nn-optimize",
                                                    "All passes on the graph");
  registerStages<Stage::Planned, Stage::Loops>("nn-emit-loops",
                                               "From planned IR to loops");
  registerStages<Stage::Loops, Stage::LLVM>("loops-to-llvm",
                                            "From loops to the LLVM dialect");
  registerStages<Stage::Imported, Stage::LLVM>(
      "nn-to-llvm", "From imported IR to the LLVM dialect");
  registerRemarkFlags();
}

} // namespace oc
