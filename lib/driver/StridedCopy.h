// Copies a box of elements between two layouts.

#pragma once

#include "dialects/Namespaces.h"

#include "llvm/ADT/SmallVector.h"

namespace oc {

struct StridedCopy {
  /// The strides are in bytes.
  struct Axis {
    int64_t size, fromStride, toStride;
  };

  /// Calls `visit` on parts of about `bytes` or fewer. They are as compact in
  /// both layouts as they can be.
  void forEachPart(int64_t bytes,
                   function_ref<void(const StridedCopy &)> visit) const;
  void run() const;

  const char *from;
  char *to;
  int64_t elementBytes;
  SmallVector<Axis, 6> axes;
};

} // namespace oc
