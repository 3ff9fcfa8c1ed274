// Which schedules a kernel can have on a CPU, and which one it should.

#pragma once

#include "dialects/nn/Ops.h"
#include "passes/target/Cpu.h"

namespace oc::codegen {

/// Why the kernel cannot have that emitter with vectors of `lanes`, or "". This
/// adds to the verifier what depends on where elements are in memory.
StringRef findObstacle(nn::KernelOp kernel, nn::Emitter emitter, int64_t lanes,
                       const Cpu &target);

/// Reports an error unless the kernel has a schedule that can be emitted.
LogicalResult checkSchedule(nn::KernelOp kernel, const Cpu &target);

/// Reports an error, and gives null, for an unknown name.
const Cpu *findCpu(Operation *op, StringRef name);

} // namespace oc::codegen
