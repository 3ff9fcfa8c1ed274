// The `nn` dialect and its attributes.

#pragma once

#include "dialects/symbolic/Dim.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/TensorEncoding.h"

#include <functional>

namespace oc::nn {

/// Runs a module's function on constant arguments and returns its results. It
/// may change the module, and reports a failure as a diagnostic.
using Evaluator = std::function<FailureOr<SmallVector<TypedAttr>>(
    ModuleOp, ArrayRef<TypedAttr> arguments)>;

} // namespace oc::nn

#include "dialects/nn/Dialect.h.inc"
#include "dialects/nn/Enums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "dialects/nn/Attributes.h.inc"
