// The form of an `nn.call` whose function is the runtime's, not the program's.

#pragma once

#include "dialects/Namespaces.h"

namespace oc::nn {

/// The callee "builtin:f" is `oc_builtin_f`, as `runtime/text/builtin.h`
/// describes. It keeps no state, and equal operands give equal results.
constexpr StringLiteral builtinPrefix = "builtin:";
/// Its only parameter, an array of `i64`.
constexpr StringLiteral builtinParameters = "parameters";

} // namespace oc::nn
