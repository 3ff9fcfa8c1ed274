// The way out to upstream MLIR.

#pragma once

#include "dialects/Namespaces.h"

#include "mlir/Pass/PassManager.h"

namespace oc {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "passes/export/Passes.h.inc"

/// Adds the passes of `--emit=linalg`. With `optimize`, the graph is first
/// simplified in the ways that suit any back end.
void buildExportPipeline(OpPassManager &pm, bool optimize);

/// Lets the export's result be parsed. No dialect is loaded before it is used.
void registerExportDialects(DialectRegistry &registry);

} // namespace oc
