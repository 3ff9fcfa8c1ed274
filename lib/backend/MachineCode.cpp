#include "lib/backend/MachineCode.h"

#include "dialects/rt/Ops.h"
#include "lib/Errors.h"
#include "lib/backend/Descriptor.h"
#include "lib/backend/Weights.h"

#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/SmallVectorMemoryBuffer.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/ThreadPool.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/SplitModule.h"

namespace oc {

/// The loops are already tiled and vectorized, so little is left to do.
constexpr StringLiteral llvmPipeline =
    "function(early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm),loop(indvars,loop-deletion,loop-unroll-full),"
    "early-cse<memssa>,instcombine<no-verify-fixpoint>,loop-mssa(licm),"
    "simplifycfg)";

/// Enough functions for an object to outweigh setting up its code generator.
constexpr size_t functionsPerObject = 4;
constexpr size_t maxObjects = 16;

static std::unique_ptr<llvm::TargetMachine> createMachine(const Cpu &target) {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    for (auto initialize :
         {LLVMInitializeX86TargetInfo, LLVMInitializeX86Target,
          LLVMInitializeX86TargetMC, LLVMInitializeX86AsmPrinter,
          LLVMInitializeAArch64TargetInfo, LLVMInitializeAArch64Target,
          LLVMInitializeAArch64TargetMC, LLVMInitializeAArch64AsmPrinter})
      initialize();
  });
  llvm::Triple triple(target.platform.triple);
  std::string problem;
  const llvm::Target *backend =
      llvm::TargetRegistry::lookupTarget(triple, problem);
  if (!backend)
    throw Error(problem);
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(backend->createTargetMachine(
      triple, target.llvmName, target.features, options, llvm::Reloc::PIC_));
}

static void optimize(llvm::Module &module, llvm::TargetMachine &machine) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, llvmPipeline));
  passes.run(module, modules);
}

/// LLVM's usual code generator, but for its scheduler. That moves the loads of
/// an unrolled register tile up until they spill. On x86 the combiner goes too,
/// which only turns a tile's chains of additions into trees that spill.
static void addCodeGenerator(llvm::legacy::PassManager &passes,
                             llvm::TargetMachine &machine,
                             llvm::raw_pwrite_stream &os,
                             llvm::CodeGenFileType type) {
  llvm::TargetPassConfig *config = machine.createPassConfig(passes);
  auto *info = new llvm::MachineModuleInfoWrapperPass(&machine);
  passes.add(config);
  passes.add(info);
  config->setDisableVerify(true);
  config->disablePass(&llvm::MachineSchedulerID);
  if (machine.getTargetTriple().isX86())
    config->disablePass(&llvm::MachineCombinerID);
  config->addISelPasses();
  config->addMachinePasses();
  config->setInitialized();
  machine.addAsmPrinter(passes, os, nullptr, type, info->getMMI().getContext());
  passes.add(llvm::createFreeMachineFunctionPass());
}

static nn::Bytes generate(llvm::Module &module, const Cpu &target,
                          llvm::CodeGenFileType type) {
  std::unique_ptr<llvm::TargetMachine> machine = createMachine(target);
  optimize(module, *machine);
  SmallVector<char, 0> bytes;
  llvm::raw_svector_ostream os(bytes);
  llvm::legacy::PassManager passes;
  addCodeGenerator(passes, *machine, os, type);
  passes.run(module);
  return std::make_unique<llvm::SmallVectorMemoryBuffer>(
      std::move(bytes),
      /*RequiresNullTerminator=*/false);
}

static std::unique_ptr<llvm::Module> translate(const Variant &variant,
                                               llvm::LLVMContext &context) {
  const Cpu &target = *variant.target;
  std::unique_ptr<llvm::Module> module =
      translateModuleToLLVMIR(variant.module, context, "model");
  if (!module)
    throw Error("the IR cannot be translated to LLVM");
  module->setTargetTriple(llvm::Triple(target.platform.triple));
  module->setDataLayout(createMachine(target)->createDataLayout());
  if (!module->getFunction(rt::RTDialect::entryName))
    throw Error("the IR has no entry function");

  std::string vectorBits = std::to_string(8 * target.vectorBytes);
  for (llvm::Function &function : *module) {
    if (function.isDeclaration())
      continue;
    function.setName(function.getName().str() + variant.suffix());
    function.setDoesNotThrow();
    // So that LLVM does not trade one function of libm for another.
    function.addFnAttr("no-builtins");
    function.addFnAttr("target-cpu", target.llvmName);
    function.addFnAttr("target-features", target.features);
    function.addFnAttr("prefer-vector-width", vectorBits);
    function.addFnAttr("min-legal-vector-width", vectorBits);
  }
  return module;
}

MachineCode::MachineCode(ArrayRef<Variant> variants,
                         ArrayRef<std::string> exportedNames)
    : variants(variants), context(std::make_unique<llvm::LLVMContext>()) {
  for (const Variant &variant : variants) {
    assert(Weights(variant.module) == Weights(variants.front().module));
    modules.push_back(translate(variant, *context));
  }
  addDescriptor(*modules.front(), variants, exportedNames);
}

MachineCode::~MachineCode() = default;

void MachineCode::printLLVM(raw_ostream &os) {
  optimize(*modules.front(), *createMachine(*variants.front().target));
  os << *modules.front();
}

void MachineCode::printAssembly(raw_ostream &os) {
  os << generate(*modules.front(), *variants.front().target,
                 llvm::CodeGenFileType::AssemblyFile)
            ->getBuffer();
}

SmallVector<nn::Bytes> MachineCode::emitObjects() {
  // A context serves one thread, so each part moves to its own as bitcode.
  struct Part {
    const Cpu *target;
    SmallString<0> bitcode;
  };
  SmallVector<Part> parts;
  for (auto [variant, module] : llvm::zip_equal(variants, modules)) {
    size_t definitions =
        llvm::count_if(*module, [](const llvm::Function &function) {
          return !function.isDeclaration();
        });
    llvm::SplitModule(
        *module,
        std::clamp<size_t>(definitions / functionsPerObject, 1, maxObjects),
        [&](std::unique_ptr<llvm::Module> part) {
          llvm::raw_svector_ostream os(
              parts.emplace_back(Part{variant.target}).bitcode);
          llvm::WriteBitcodeToFile(*part, os);
        },
        /*PreserveLocals=*/true, /*RoundRobin=*/true);
  }
  SmallVector<nn::Bytes> objects(parts.size());
  llvm::DefaultThreadPool threads;
  for (size_t i = 0; i < parts.size(); ++i)
    threads.async([&, i] {
      llvm::LLVMContext own;
      auto part = llvm::cantFail(
          llvm::parseBitcodeFile({parts[i].bitcode, "model"}, own));
      objects[i] =
          generate(*part, *parts[i].target, llvm::CodeGenFileType::ObjectFile);
    });
  threads.wait();
  return objects;
}

} // namespace oc
