// Changes of layout that read and write whole vectors.

#pragma once

#include "passes/codegen/elements/KernelEmitter.h"

namespace oc::codegen {

/// The columns of the square whose rows `read` gives. `square` is scratch
/// memory for it, so that `read` is generated once.
SmallVector<Lanes> readTransposed(IndexSpace &space, const Buffer &square,
                                  function_ref<Lanes(Dim row)> read);

} // namespace oc::codegen
