// Links a model into a shared library, with no tool or file from the system.

#pragma once

#include "passes/Target.h"

#include "mlir/IR/BuiltinOps.h"

namespace oc {

/// Writes the library and its header. It exports `<name>_model`.
void writeLibrary(ModuleOp lowered, const Target &target, StringRef path,
                  StringRef name);

} // namespace oc
