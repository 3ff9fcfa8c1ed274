// Computes constants at compile time: by copying where that is enough, and
// otherwise with the compiler's own generated code.

#pragma once

#include "dialects/nn/Dialect.h"

namespace oc {

/// An `nn::Evaluator`.
FailureOr<SmallVector<TypedAttr>> evaluate(ModuleOp module,
                                           ArrayRef<TypedAttr> arguments);

} // namespace oc
