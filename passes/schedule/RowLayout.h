// How a loop nest sees a kernel's domain as rows, which vectors run along.

#pragma once

#include "dialects/nn/Ops.h"

namespace oc::codegen {

struct RowLayout {
  /// A row is the domain's axes from this one on.
  int64_t firstAxis;
  /// The lanes read in the same pattern again after this many vectors. With
  /// that many in each step of a loop, no position takes a division.
  int64_t period = 1;
  /// True if a row is many short ones, which would not fill vectors alone.
  bool joinsShortRows = false;
};

RowLayout findRowLayout(nn::KernelOp kernel, int64_t lanes);

} // namespace oc::codegen
