// What a model with strings gives to `runtime/text`.

#pragma once

#include "dialects/Namespaces.h"

#include "mlir/IR/BuiltinOps.h"

namespace oc {

/// The service that such a model's entry function calls first.
constexpr StringLiteral enterTextName = "oc_rt_enter_text";

/// True if a module whose `rt` ops are lowered calls that part of the runtime.
inline bool needsTextRuntime(ModuleOp lowered) {
  return lowered.lookupSymbol(enterTextName) != nullptr;
}

/// The module's `nn.strings` as the bytes of an `OcConstantStrings`. It gives
/// null and an error unless they are different texts in UTF-8.
TypedAttr packConstantStrings(ModuleOp module);

} // namespace oc
