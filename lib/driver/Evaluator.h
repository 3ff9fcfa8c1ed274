// Computes constants at compile time with the compiler's own generated code.

#pragma once

#include "dialects/nn/Dialect.h"

namespace oc {

/// An `nn::Evaluator`.
FailureOr<SmallVector<TypedAttr>> evaluateByJit(ModuleOp module,
                                                ArrayRef<TypedAttr> arguments);

} // namespace oc
