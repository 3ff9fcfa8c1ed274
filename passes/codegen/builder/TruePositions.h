// A loop over only those positions that pass a test.

#pragma once

#include "passes/codegen/builder/IndexSpace.h"

namespace oc::codegen {

/// Runs `body`, which updates `carried`, for each position in `[0, count)` at
/// which `test` holds, in their order. A block of tests becomes the bits of a
/// word. The branches depend on those alone, so the CPU finds where it has
/// guessed wrong while it is still busy with `body`.
void forEachTrue(IndexSpace &space, const Dim &count,
                 function_ref<Lanes(Dim, Mask)> test,
                 MutableArrayRef<Lanes> carried, function_ref<void(Dim)> body);

} // namespace oc::codegen
