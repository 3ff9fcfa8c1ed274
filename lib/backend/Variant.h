// A model in the LLVM dialect, for one of the CPUs that its library serves.

#pragma once

#include "passes/target/Cpu.h"

#include "mlir/IR/BuiltinOps.h"

namespace oc {

/// The variants of a model have the same signature and weights. In a list of
/// them the most demanding is last.
struct Variant {
  /// What tells its functions' names from those of the others.
  std::string suffix() const { return "." + target->name.str(); }

  ModuleOp module;
  const Cpu *target;
  const Platform *platform = &Platform::host();
};

} // namespace oc
