// Links a model's objects into this process.

#pragma once

#include "onnx_compile/session.h"
#include "passes/target/Cpu.h"

#include "mlir/IR/BuiltinOps.h"

namespace oc {

/// The result has its own copy of the weights, and outlives the IR.
onnx_compile::Model jitCompile(ModuleOp lowered, const Cpu &target);

} // namespace oc
