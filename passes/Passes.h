// The passes, and the pipelines that run them in order.

#pragma once

#include "dialects/nn/Dialect.h"
#include "passes/ModelPass.h"

#include "mlir/Pass/PassManager.h"

namespace oc {

#define GEN_PASS_DECL
#include "passes/Passes.h.inc"

using nn::Stage;

struct PipelineOptions {
  /// A name that `Cpu::find` knows.
  std::string cpu = "host";
  /// Without this the pipeline is the plain one, `-O0`.
  bool optimize = true;
  /// Allows Winograd's form of convolutions.
  bool winograd = true;
  /// Lets products round their factors to bf16.
  bool bf16 = false;
};

/// Adds the passes that take a module from `current` to `last`.
void buildPipeline(OpPassManager &pm, const PipelineOptions &options,
                   Stage current = Stage::Imported, Stage last = Stage::LLVM);

/// The stage from which IR goes on: the one that it records, or a later one
/// that single passes have brought it to.
Stage findStage(ModuleOp module);

/// Adds the passes that take an imported module to the LLVM dialect for the
/// evaluation of constants: fused, and with the same results on every host.
void buildEvaluationPipeline(OpPassManager &pm);

/// Makes the passes and pipelines known by name, with the upstream ones that
/// the pipelines use.
void registerPassesAndPipelines();

} // namespace oc
