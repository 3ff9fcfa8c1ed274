// Changes of layout that read and write whole vectors.

#pragma once

#include "passes/codegen/elements/KernelEmitter.h"

namespace oc::codegen {

/// The columns of the square whose rows `read` gives. `square` is scratch
/// memory for it, so that `read` is generated once.
SmallVector<Lanes> readTransposed(IndexSpace &space, const Buffer &square,
                                  function_ref<Lanes(Dim row)> read);

/// A schedule for a kernel without an anchor.
struct Transposition {
  /// Nothing if the loop nest serves as well.
  static std::optional<Transposition> find(Tensor domain, int64_t lanes);
  void emit(KernelEmitter &kernel) const;

  /// The axes along which the operands are contiguous, and the first of the
  /// trailing ones along which the result is written.
  int64_t firstRead, endRead, firstWritten;
};

} // namespace oc::codegen
