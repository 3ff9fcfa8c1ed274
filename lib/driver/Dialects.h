// Everything that a context needs to read, transform and translate our IR.

#pragma once

#include "dialects/Namespaces.h"

#include "mlir/IR/DialectRegistry.h"

namespace oc {

/// The dialects of every stage, with their conversions to LLVM and the
/// evaluator of constants.
DialectRegistry makeRegistry();

} // namespace oc
