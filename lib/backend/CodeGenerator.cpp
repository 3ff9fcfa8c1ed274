#include "lib/backend/CodeGenerator.h"

#include "dialects/rt/Ops.h"
#include "lib/Errors.h"

#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/PassInfo.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/SmallVectorMemoryBuffer.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Transforms/Scalar/LoopPassManager.h"
#include "llvm/Transforms/Scalar/LoopUnrollPass.h"

namespace oc {

/// The loops are already tiled and vectorized, so little is left to do.
constexpr StringLiteral llvmPipeline =
    "function(early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm),loop(unroll-short),early-cse,"
    "instsimplify,simplifycfg)";

/// The passes of LLVM's code generator that are left out.
constexpr StringLiteral unwantedPasses[] = {
    // It moves the loads of an unrolled register tile up until they spill.
    "machine-scheduler",
    // These look for what kernels never have.
    "mergeicmps", "expand-memcmp", "partially-inline-libcalls",
    "replace-with-veclib", "x86-partial-reduction", "consthoist",
    "early-tailduplication", "early-ifcvt", "x86-avoid-SFB",
    "x86-optimize-LEAs"};
constexpr StringLiteral unwantedButOnArm[] = {
    // It only turns a tile's chains of additions into trees that spill.
    "machine-combiner",
    // It takes a sixth of the time, and x86 has scaled indices in its
    // addresses. WebAssembly would lose their constant offsets.
    "canon-freeze", "loop-reduce"};

/// What every platform's calling convention gives.
constexpr int64_t stackAlignment = 16;

/// A loop that would grow past this is not worth unrolling.
constexpr uint64_t maxUnrolledInstructions = 400;

namespace {
/// LLVM's pass prices every instruction of every loop, even where the count of
/// its iterations rules unrolling out. That would be a tenth of the time.
struct UnrollShortLoops : llvm::PassInfoMixin<UnrollShortLoops> {
  static llvm::PreservedAnalyses run(llvm::Loop &loop,
                                     llvm::LoopAnalysisManager &analyses,
                                     llvm::LoopStandardAnalysisResults &results,
                                     llvm::LPMUpdater &updater) {
    uint64_t size = 0;
    for (llvm::BasicBlock *block : loop.blocks())
      size += block->size();
    uint64_t trips = 2 * size <= maxUnrolledInstructions
                         ? results.SE.getSmallConstantTripCount(&loop)
                         : 0;
    if (trips == 0 || trips * size > maxUnrolledInstructions)
      return llvm::PreservedAnalyses::all();
    return llvm::LoopFullUnrollPass().run(loop, analyses, results, updater);
  }
};

class SelectivePassManager : public llvm::legacy::PassManager {
public:
  explicit SelectivePassManager(Architecture architecture)
      : architecture(architecture) {}

  void add(llvm::Pass *pass) override {
    const llvm::PassInfo *info = llvm::Pass::lookupPassInfo(pass->getPassID());
    StringRef name = info ? info->getPassArgument() : "";
    if (llvm::is_contained(unwantedPasses, name) ||
        (architecture != Architecture::AArch64 &&
         llvm::is_contained(unwantedButOnArm, name)))
      delete pass;
    else
      PassManager::add(pass);
  }

private:
  Architecture architecture;
};
} // namespace

static std::unique_ptr<llvm::TargetMachine>
createMachine(const Cpu &target, const Platform &platform) {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    for (auto initialize :
         {LLVMInitializeX86TargetInfo, LLVMInitializeX86Target,
          LLVMInitializeX86TargetMC, LLVMInitializeX86AsmPrinter,
          LLVMInitializeAArch64TargetInfo, LLVMInitializeAArch64Target,
          LLVMInitializeAArch64TargetMC, LLVMInitializeAArch64AsmPrinter,
          LLVMInitializeX86AsmParser, LLVMInitializeWebAssemblyTargetInfo,
          LLVMInitializeWebAssemblyTarget, LLVMInitializeWebAssemblyTargetMC,
          LLVMInitializeWebAssemblyAsmPrinter})
      initialize();
  });
  llvm::Triple triple(platform.triple);
  std::string problem;
  const llvm::Target *backend =
      llvm::TargetRegistry::lookupTarget(triple, problem);
  if (!backend)
    throw Error(problem);
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(backend->createTargetMachine(
      triple, target.llvmName, target.features, options,
      platform.isWasm() ? llvm::Reloc::Static : llvm::Reloc::PIC_));
}

CodeGenerator::CodeGenerator(const Variant &variant, bool isHasty)
    : target(*variant.target), platform(*variant.platform), isHasty(isHasty),
      machine(createMachine(target, platform)) {
  if (isHasty)
    machine->setOptLevel(llvm::CodeGenOptLevel::None);
}

void CodeGenerator::adopt(llvm::Module &module) const {
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
  std::string vectorBits = std::to_string(8 * target.vectorBytes);
  for (llvm::Function &function : module) {
    if (function.isDeclaration())
      continue;
    function.setDoesNotThrow();
    // Windows cannot walk a stack without these tables.
    if (platform.system == System::Windows)
      function.setUWTableKind(llvm::UWTableKind::Default);
    // So that LLVM does not trade one function of libm for another.
    function.addFnAttr("no-builtins");
    // Otherwise a spilled vector would mostly straddle two cache lines.
    if (target.vectorBytes > stackAlignment && !isHasty)
      function.addFnAttr("stackrealign");
    function.addFnAttr("target-cpu", target.llvmName);
    function.addFnAttr("target-features", target.features);
    function.addFnAttr("prefer-vector-width", vectorBits);
    function.addFnAttr("min-legal-vector-width", vectorBits);
  }
}

void CodeGenerator::optimize(llvm::Module &module) const {
  if (isHasty)
    return;
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(machine.get());
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);
  builder.registerPipelineParsingCallback(
      [](StringRef name, llvm::LoopPassManager &passes, auto) {
        if (name == "unroll-short")
          passes.addPass(UnrollShortLoops());
        return name == "unroll-short";
      });
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, llvmPipeline));
  passes.run(module, modules);
}

static void addCodeGenerator(llvm::legacy::PassManager &passes,
                             llvm::TargetMachine &machine,
                             llvm::raw_pwrite_stream &os,
                             llvm::CodeGenFileType type) {
  llvm::TargetPassConfig *config = machine.createPassConfig(passes);
  auto *info = new llvm::MachineModuleInfoWrapperPass(&machine);
  passes.add(config);
  passes.add(info);
  config->setDisableVerify(true);
  config->addISelPasses();
  config->addMachinePasses();
  config->setInitialized();
  machine.addAsmPrinter(passes, os, nullptr, type, info->getMMI().getContext());
  passes.add(llvm::createFreeMachineFunctionPass());
}

nn::Bytes CodeGenerator::generate(llvm::Module &module,
                                  llvm::CodeGenFileType type) const {
  // A module's loader puts the weights where the linker's own data ends.
  if (llvm::GlobalValue *weights =
          module.getNamedValue(rt::RTDialect::weightsName);
      weights && platform.isWasm())
    weights->setName("__heap_base");
  optimize(module);
  SmallVector<char, 0> bytes;
  llvm::raw_svector_ostream os(bytes);
  SelectivePassManager passes(platform.architecture);
  addCodeGenerator(passes, *machine, os, type);
  passes.run(module);
  return std::make_unique<llvm::SmallVectorMemoryBuffer>(
      std::move(bytes),
      /*RequiresNullTerminator=*/false);
}

} // namespace oc
