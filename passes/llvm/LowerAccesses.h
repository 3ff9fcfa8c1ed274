// Loads and stores are half of a kernel's ops. Upstream's patterns give each a
// chain of three, which LLVM must then find to be alike.

#pragma once

#include "dialects/Namespaces.h"

#include "mlir/IR/Operation.h"

namespace oc {

/// Lowers the loads, stores and prefetches of flat memrefs to the LLVM dialect.
/// Those in a block that are a constant distance apart share their address.
void lowerAccesses(Operation *root);

} // namespace oc
