// One model on its way from a file to any of the compiler's outputs.

#pragma once

#include "onnx_compile/compiler.h"
#include "passes/Passes.h"
#include "passes/Target.h"

#include "mlir/Support/Timing.h"

namespace oc {

/// Every failure is an `onnx_compile::Error` whose lines start with the file's
/// name. Call one of the functions that give an output, once.
class Compilation {
public:
  /// Reads the model. With `useMLIRFlags`, MLIR's command-line options for pass
  /// managers and timing apply; they must have been registered.
  Compilation(std::string path, onnx_compile::CompileOptions options,
              bool useMLIRFlags = false);

  /// The files beside the model's own that its weights come from.
  ArrayRef<std::string> getDataFiles() const { return dataFiles; }

  void writeIR(Stage stage, StringRef output);
  void writeDot(StringRef output);
  void writeLLVM(StringRef output);
  void writeAssembly(StringRef output);
  void writeLibrary(StringRef output);
  onnx_compile::Model jit();

private:
  void read();
  void lowerTo(Stage stage);
  void report(Diagnostic &diagnostic);
  /// Times `step`, and gives any error from it the diagnostics and file name.
  void run(StringRef name, function_ref<void()> step);

  std::string path;
  onnx_compile::CompileOptions options;
  bool useMLIRFlags;
  const Target *target = nullptr;
  MLIRContext context;
  DefaultTimingManager timers;
  TimingScope timing;
  std::string diagnostics;
  OwningOpRef<ModuleOp> module;
  std::vector<std::string> dataFiles;
};

} // namespace oc
