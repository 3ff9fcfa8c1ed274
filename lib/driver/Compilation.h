// One model on its way from a file to any of the compiler's outputs.

#pragma once

#include "lib/backend/Variant.h"
#include "lib/output/Report.h"
#include "onnx_compile/compiler.h"
#include "passes/Passes.h"
#include "passes/target/Cpu.h"
#include "passes/target/Target.h"

#include "mlir/Support/Timing.h"

namespace oc {

/// What only the tools ask of a compilation.
struct ToolOptions {
  /// MLIR's command-line options for pass managers and timing apply. They must
  /// have been registered.
  bool useMLIRFlags = false;
  /// The import goes on after a node is refused, to report the others too.
  bool findsAll = false;
  /// If set, is filled in on the way.
  Report *report = nullptr;
  /// If set, is given the name of each step as that begins.
  std::function<void(StringRef)> onStep;
};

/// Every failure is an `onnx_compile::Error` whose lines start with the file's
/// name. Call one of the functions that give an output, once.
class Compilation {
public:
  /// Reads the model.
  Compilation(std::string path, onnx_compile::CompileOptions options,
              ToolOptions tool = {});

  const Target &getTarget() const { return target; }

  /// The files beside the model's own that its weights come from.
  ArrayRef<std::string> getDataFiles() const { return dataFiles; }

  /// True for the model's own file and those, by any path.
  bool reads(StringRef file) const;

  void writeIR(Stage stage, StringRef output);
  void writeDot(StringRef output);
  void writeLinalg(StringRef output);
  void writeLLVM(StringRef output);
  void writeAssembly(StringRef output);
  void writeLibrary(StringRef output);
  onnx_compile::Model jit();

private:
  bool usesHalves() const {
    return options.precision == onnx_compile::Precision::BF16;
  }
  void read();
  void runPasses(PassManager &pm, ModuleOp ir, TimingScope &scope);
  void lower(const Variant &variant, Stage current, Stage last);
  /// For an output that shows one CPU's form of the model.
  Variant lowerTo(Stage stage);
  SmallVector<Variant> lowerVariants();
  void note(Diagnostic &diagnostic);
  /// Times `step`, and gives any error from it the diagnostics and file name.
  void run(StringRef name, function_ref<void(TimingScope &)> step);
  [[noreturn]] void fail(StringRef problem);

  std::string path;
  onnx_compile::CompileOptions options;
  ToolOptions tool;
  Target target;
  MLIRContext context;
  DefaultTimingManager timers;
  TimingScope timing;
  std::string diagnostics;
  OwningOpRef<ModuleOp> module;
  SmallVector<OwningOpRef<ModuleOp>> copies;
  std::vector<std::string> dataFiles;
};

} // namespace oc
