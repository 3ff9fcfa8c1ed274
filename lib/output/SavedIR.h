// MLIR as text, with its large constants outside it.

#pragma once

#include "dialects/Namespaces.h"

#include "mlir/IR/BuiltinOps.h"

namespace oc {

/// Writes `module` to `path`, and its large constants to `<path>.weights`, to
/// which the module then refers. On standard output, "-", they refer to the
/// files that they are in, and those that were computed are part of the text.
void saveIR(ModuleOp module, StringRef path);

} // namespace oc
