// The command line that `onnx-compile` and `onnx-run` share.

#pragma once

#include "dialects/Namespaces.h"
#include "onnx_compile/compiler.h"

#include "llvm/Support/CommandLine.h"

namespace oc {

/// A command line that makes no sense.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The options that `--help` shows.
llvm::cl::OptionCategory &toolCategory();

/// Parses the command line, with MLIR's options for debugging passes, and runs
/// `tool` with the options for compiling. Returns the exit status: 1 after an
/// `onnx_compile::Error`, and 2 for wrong usage.
int runTool(int argc, char **argv, StringRef overview,
            function_ref<void(const onnx_compile::CompileOptions &)> tool);

} // namespace oc
