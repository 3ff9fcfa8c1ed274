#include "lib/driver/Compilation.h"

#include "dialects/nn/Ops.h"
#include "dialects/nn/Queries.h"
#include "dialects/nn/State.h"
#include "frontend/Importer.h"
#include "lib/Errors.h"
#include "lib/backend/Jit.h"
#include "lib/backend/MachineCode.h"
#include "lib/driver/Dialects.h"
#include "lib/link/LibraryWriter.h"
#include "lib/output/Graphviz.h"
#include "lib/output/Header.h"
#include "lib/output/SavedIR.h"
#include "lib/output/StagedFile.h"
#include "passes/Remarks.h"
#include "passes/export/Passes.h"
#include "passes/target/TypicalSizes.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

namespace oc {

/// For a failure that MLIR has reported as diagnostics.
static void require(bool succeeded) {
  if (!succeeded)
    throw Error("");
}

/// True if one of MLIR's options for debugging is given. Some need one thread,
/// and the others print in a fixed order then.
static bool isDebugged(const ToolOptions &tool) {
  return tool.useMLIRFlags &&
         llvm::any_of(llvm::cl::getRegisteredOptions(), [](const auto &entry) {
           return entry.first().starts_with("mlir-p") &&
                  entry.second->getNumOccurrences() > 0;
         });
}

Compilation::Compilation(std::string modelPath,
                         onnx_compile::CompileOptions givenOptions,
                         ToolOptions givenTool)
    : path(std::move(modelPath)), options(std::move(givenOptions)),
      tool(std::move(givenTool)),
      context(makeRegistry(), isDebugged(tool)
                                  ? MLIRContext::Threading::DISABLED
                                  : MLIRContext::Threading::ENABLED) {
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler(
      [this](Diagnostic &diagnostic) { note(diagnostic); });
  if (tool.useMLIRFlags)
    applyDefaultTimingManagerCLOptions(timers);
  timing = timers.getRootScope();
  run("import", [&](TimingScope &) {
    read();
    require(succeeded(setTypicalSizes(*module, options.typicalDims)));
  });
}

void Compilation::note(Diagnostic &diagnostic) {
  std::string place = path, node = nn::describeNode(diagnostic.getLocation());
  if (auto text = dyn_cast<FileLineColLoc>(diagnostic.getLocation());
      text && text.getLine())
    place += llvm::formatv(":{0}:{1}", text.getLine(), text.getColumn());
  if (diagnostic.getSeverity() == DiagnosticSeverity::Remark &&
      wantsRemarks()) {
    llvm::errs() << place << ": remark: "
                 << printable((node.empty() ? "" : node + ": ") +
                              diagnostic.str())
                 << '\n';
    return;
  }
  std::string said = nn::describeBriefly(diagnostic);
  bool isNote = diagnostic.getSeverity() != DiagnosticSeverity::Error;
  // A note may show an op, in which names are escaped already.
  diagnostics += place + (isNote ? ": note: " : ": error: ") +
                 (node.empty() ? "" : printable(node) + ": ") +
                 (isNote ? said : printable(said)) + "\n";
  for (Diagnostic &attached : diagnostic.getNotes())
    note(attached);
}

void Compilation::fail(StringRef problem) {
  if (!problem.empty())
    diagnostics += path + ": error: " + problem.str();
  throw Error(StringRef(diagnostics).rtrim().str());
}

void Compilation::run(StringRef name, function_ref<void(TimingScope &)> step) {
  using Clock = std::chrono::steady_clock;
  if (tool.onStep)
    tool.onStep(name);
  TimingScope scope = timing.nest(name);
  Clock::time_point start = Clock::now();
  try {
    step(scope);
  } catch (const Error &error) {
    fail(error.what());
  }
  if (tool.report)
    tool.report->addTime(
        name, std::chrono::duration<double>(Clock::now() - start).count());
}

void Compilation::read() {
  target =
      valueOrThrow(Target::choose(options.target, options.cpu, usesHalves()));
  if (!llvm::sys::path::extension(path).equals_insensitive(".mlir")) {
    frontend::ImportedModel imported =
        frontend::importModel(path,
                              {.dims = options.dims,
                               .shapes = options.shapes,
                               .sizeNames = options.sizeNames,
                               .overrides = options.overrides,
                               .outputs = options.outputs,
                               .dataFolders = options.dataFolders,
                               .operators = options.operators,
                               .states = options.states,
                               .findsAll = tool.findsAll},
                              context);
    module = std::move(imported.module);
    dataFiles = std::move(imported.dataFiles);
    return require(module && succeeded(verify(*module)));
  }
  if (!options.dims.empty() || !options.shapes.empty() ||
      !options.overrides.empty() || !options.outputs.empty())
    throw Error(
        "sizes and outputs can be chosen only when an ONNX model is imported");
  if (!options.states.empty())
    throw Error("a state can be chosen only when an ONNX model is imported");
  context.loadDialect<nn::NNDialect>();
  module = parseSourceFile<ModuleOp>(path, &context);
  require(bool(module));
  if (module->getBody()->empty())
    throw Error("the file holds no IR");
  llvm::SetVector<StringAttr> files;
  module->walk([&](Operation *op) {
    op->getAttrDictionary().walk(
        [&](nn::BlobAttr blob) { files.insert(blob.getFile()); });
  });
  for (StringAttr file : files)
    dataFiles.push_back(file.str());
}

void Compilation::runPasses(PassManager &pm, ModuleOp ir, TimingScope &scope) {
  pm.enableTiming(scope);
  if (tool.useMLIRFlags && failed(applyPassManagerCLOptions(pm)))
    throw Error("MLIR's options for the pass manager are not valid");
  require(succeeded(pm.run(ir)));
}

void Compilation::lower(const Variant &variant, Stage current, Stage last) {
  static constexpr std::pair<Stage, StringLiteral> steps[] = {
      {Stage::Optimized, "optimize"},  {Stage::Fused, "fuse"},
      {Stage::Planned, "plan memory"}, {Stage::Scheduled, "schedule"},
      {Stage::Loops, "emit loops"},    {Stage::LLVM, "lower loops"}};
  if (tool.report && variant.module == *module && current < Stage::Loops)
    tool.report->observe(current, *module);
  for (auto [stage, name] : steps) {
    if (stage <= current || stage > last)
      continue;
    run(name, [&](TimingScope &scope) {
      PassManager pm(&context);
      pm.enableVerifier(isDebugged(tool));
      buildPipeline(pm,
                    {.cpu = variant.target->name.str(),
                     .optimize = options.optimize,
                     .winograd = options.winograd,
                     .bf16 = usesHalves()},
                    std::exchange(current, stage), stage);
      runPasses(pm, variant.module, scope);
      // All decisions are made by then, and the loops are many times longer.
      require(stage != Stage::Scheduled || succeeded(verify(variant.module)));
    });
    if (tool.report && variant.module == *module)
      tool.report->observe(stage, *module);
  }
}

Variant Compilation::lowerTo(Stage stage) {
  Stage current = findStage(*module);
  if (stage < current)
    fail("the IR is already past that stage");
  // A platform's usual CPUs are several only for the sake of a library.
  if (stage > Stage::Planned && options.cpu == "host")
    target.cpus.resize(1);
  if (stage > Stage::Planned && target.cpus.size() > 1)
    fail(current > Stage::Planned
             ? "IR that is scheduled is for one CPU"
             : "only a library can hold code for several CPUs");
  Variant variant{*module, target.cpus.front(), target.platform};
  lower(variant, current, stage);
  return variant;
}

SmallVector<Variant> Compilation::lowerVariants() {
  if (findStage(*module) > Stage::Planned)
    return {lowerTo(Stage::LLVM)};
  // Up to here nothing depends on the CPU.
  SmallVector<Variant> variants{lowerTo(Stage::Planned)};
  for (const Cpu *cpu : llvm::drop_begin(target.cpus))
    variants.push_back(
        {*copies.emplace_back(module->clone()), cpu, target.platform});
  for (const Variant &variant : variants)
    lower(variant, Stage::Planned, Stage::LLVM);
  return variants;
}

void Compilation::writeIR(Stage stage, StringRef output) {
  lowerTo(stage);
  run("write", [&](TimingScope &) {
    require(succeeded(verify(*module)));
    saveIR(*module, output);
  });
}

void Compilation::writeDot(StringRef output) {
  lowerTo(std::clamp(findStage(*module), Stage::Fused, Stage::Scheduled));
  run("write", [&](TimingScope &) {
    writeOutput(output, [&](raw_ostream &os) { printDot(os, *module); });
  });
}

void Compilation::writeLinalg(StringRef output) {
  run("export", [&](TimingScope &scope) {
    for (auto function : module->getOps<func::FuncOp>())
      for (unsigned number : llvm::seq(function.getNumArguments()))
        if (function.getArgAttr(number, nn::State::attrName))
          throw Error(
              "linalg has no context to keep a state; leave out --state");
    PassManager pm(&context);
    buildExportPipeline(pm, options.optimize &&
                                findStage(*module) == Stage::Imported);
    runPasses(pm, *module, scope);
  });
  run("write", [&](TimingScope &) {
    writeOutput(output, [&](raw_ostream &os) {
      module->print(os, OpPrintingFlags().enableDebugInfo());
    });
  });
}

void Compilation::writeLLVM(StringRef output) {
  Variant variant = lowerTo(Stage::LLVM);
  run("generate code", [&](TimingScope &) {
    writeOutput(output, [&](raw_ostream &os) { printLLVM(os, variant); });
  });
}

void Compilation::writeAssembly(StringRef output) {
  Variant variant = lowerTo(Stage::LLVM);
  run("generate code", [&](TimingScope &) {
    writeOutput(output, [&](raw_ostream &os) { printAssembly(os, variant); });
  });
}

bool Compilation::reads(StringRef file) const {
  auto isSame = [&](const std::string &source) {
    return llvm::sys::fs::equivalent(source, file);
  };
  return isSame(path) || llvm::any_of(dataFiles, isSame);
}

void Compilation::writeLibrary(StringRef output) {
  if (reads(output))
    fail("the library would replace the input '" + output.str() + "'");
  if (std::string problem = findObstacle(*target.platform, output);
      !problem.empty())
    fail(problem);
  SmallVector<Variant> variants = lowerVariants();
  run("generate code", [&](TimingScope &) {
    StringRef name =
        options.name.empty() ? llvm::sys::path::stem(output) : options.name;
    oc::writeLibrary(variants, output, toIdentifier(name));
  });
}

onnx_compile::Model Compilation::jit() {
  if (target.cpus.front()->runsOnHost() && target.platform != &Platform::host())
    fail("this machine cannot run code for " + target.platform->name.str());
  while (target.cpus.size() > 1 && !target.cpus.back()->runsOnHost())
    target.cpus.pop_back();
  target.cpus = {target.cpus.back()};
  Variant variant = lowerTo(Stage::LLVM);
  onnx_compile::Model model(nullptr);
  run("generate code", [&](TimingScope &) {
    model = jitCompile(variant.module, *variant.target);
  });
  return model;
}

} // namespace oc
