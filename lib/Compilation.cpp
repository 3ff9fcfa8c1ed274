#include "lib/Compilation.h"

#include "dialects/nn/Ops.h"
#include "frontend/Importer.h"
#include "lib/Dialects.h"
#include "lib/Dot.h"
#include "lib/Errors.h"
#include "lib/Header.h"
#include "lib/Jit.h"
#include "lib/Library.h"
#include "lib/MachineCode.h"
#include "lib/SavedIR.h"
#include "lib/StagedFile.h"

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

Compilation::Compilation(std::string modelPath,
                         onnx_compile::CompileOptions givenOptions,
                         bool useMLIRFlags)
    : path(std::move(modelPath)), options(std::move(givenOptions)),
      useMLIRFlags(useMLIRFlags), target(Target::find(options.cpu)),
      context(makeRegistry(), MLIRContext::Threading::DISABLED) {
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler(
      [this](Diagnostic &diagnostic) { report(diagnostic); });
  if (useMLIRFlags)
    applyDefaultTimingManagerCLOptions(timers);
  timing = timers.getRootScope();
  run("Import", [&] { read(); });
}

void Compilation::report(Diagnostic &diagnostic) {
  std::string place = path, node = nn::describeNode(diagnostic.getLocation());
  if (auto text = dyn_cast<FileLineColLoc>(diagnostic.getLocation());
      text && text.getLine())
    place += llvm::formatv(":{0}:{1}", text.getLine(), text.getColumn());
  bool isNote = diagnostic.getSeverity() == DiagnosticSeverity::Note;
  diagnostics += place + (isNote ? ": note: " : ": error: ") +
                 (node.empty() ? "" : node + ": ") + diagnostic.str() + "\n";
  for (Diagnostic &note : diagnostic.getNotes())
    report(note);
}

void Compilation::run(StringRef name, function_ref<void()> step) {
  TimingScope scope = name.empty() ? TimingScope() : timing.nest(name);
  try {
    step();
  } catch (const Error &error) {
    if (*error.what())
      diagnostics += path + ": error: " + error.what();
    throw Error(StringRef(diagnostics).rtrim().str());
  }
}

void Compilation::read() {
  if (!target)
    throw Error("unknown CPU '" + options.cpu + "'; choose host, " +
                Target::listNames());
  if (llvm::sys::path::extension(path) != ".mlir") {
    frontend::ImportedModel imported =
        frontend::importModel(path, {options.dims, options.shapes}, context);
    module = std::move(imported.module);
    dataFiles = std::move(imported.dataFiles);
    return require(module && succeeded(verify(*module)));
  }
  if (!options.dims.empty() || !options.shapes.empty())
    throw Error("sizes can be fixed only when an ONNX model is imported");
  context.loadDialect<nn::NNDialect>();
  module = parseSourceFile<ModuleOp>(path, &context);
  require(bool(module));
  llvm::SetVector<StringAttr> files;
  module->walk([&](Operation *op) {
    op->getAttrDictionary().walk(
        [&](nn::BlobAttr blob) { files.insert(blob.getFile()); });
  });
  for (StringAttr file : files)
    dataFiles.push_back(file.str());
}

void Compilation::lowerTo(Stage stage) {
  run("", [&] {
    Stage current = findStage(*module);
    if (stage < current)
      throw Error("the IR is already past that stage");
    PassManager pm(&context);
    buildPipeline(pm,
                  {.cpu = options.cpu,
                   .optimize = options.optimize,
                   .winograd = options.winograd},
                  current, stage);
    pm.enableTiming(timing);
    if (useMLIRFlags && failed(applyPassManagerCLOptions(pm)))
      throw Error("MLIR's options for the pass manager are not valid");
    require(succeeded(pm.run(*module)));
  });
}

void Compilation::writeIR(Stage stage, StringRef output) {
  lowerTo(stage);
  run("Output", [&] { saveIR(*module, output); });
}

void Compilation::writeDot(StringRef output) {
  lowerTo(Stage::Fused);
  run("Output", [&] {
    writeOutput(output, [&](raw_ostream &os) { printDot(os, *module); });
  });
}

void Compilation::writeLLVM(StringRef output) {
  lowerTo(Stage::LLVM);
  run("LLVM", [&] {
    MachineCode code(*module, *target, {OC_MODEL_SYMBOL});
    writeOutput(output, [&](raw_ostream &os) { code.printLLVM(os); });
  });
}

void Compilation::writeAssembly(StringRef output) {
  lowerTo(Stage::LLVM);
  run("LLVM", [&] {
    MachineCode code(*module, *target, {OC_MODEL_SYMBOL});
    writeOutput(output, [&](raw_ostream &os) { code.printAssembly(os); });
  });
}

void Compilation::writeLibrary(StringRef output) {
  lowerTo(Stage::LLVM);
  run("LLVM and linking", [&] {
    StringRef name =
        options.name.empty() ? llvm::sys::path::stem(output) : options.name;
    oc::writeLibrary(*module, *target, output, toIdentifier(name));
  });
}

onnx_compile::Model Compilation::jit() {
  lowerTo(Stage::LLVM);
  onnx_compile::Model model(nullptr);
  run("LLVM and linking", [&] { model = jitCompile(*module, *target); });
  return model;
}

} // namespace oc
