// Makes MLIR's names, and the LLVM ones that it re-exports, visible in ours.

#pragma once

#include "mlir/Support/LLVM.h"

namespace oc {
using namespace mlir;
} // namespace oc
