// How much memory a kernel touches, for profiles.

#pragma once

#include "dialects/nn/Ops.h"

namespace oc::codegen {

/// The bytes that a kernel reads and writes, counting each element once.
struct Traffic {
  nn::Dim data, weights;
};

Traffic estimateTraffic(nn::KernelOp kernel);

} // namespace oc::codegen
