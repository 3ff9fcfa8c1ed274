// Draws a model's kernels as a graph for Graphviz.

#pragma once

#include "dialects/Namespaces.h"

#include "mlir/IR/BuiltinOps.h"

namespace oc {

/// Control flow is a box around its kernels. Weights are left out.
void printDot(raw_ostream &os, ModuleOp fused);

} // namespace oc
