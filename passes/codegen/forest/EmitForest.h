// The emitter of packed forests.

#pragma once

#include "passes/codegen/elements/KernelEmitter.h"

namespace oc::codegen {

void emitForest(KernelEmitter &kernel, nn::PackedForestOp op);

} // namespace oc::codegen
