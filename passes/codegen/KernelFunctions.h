// Generates one function for each distinct kernel.

#pragma once

#include "passes/codegen/elements/KernelEmitter.h"

namespace oc::codegen {

struct KernelFunction {
  func::FuncOp function;
  /// The sizes that it takes.
  SmallVector<Dim> symbols;
  Demands demands;
};

class KernelFunctions {
public:
  /// With `plain`, the functions are scalar and untiled.
  KernelFunctions(ModuleOp module, const Cpu &target, bool plain)
      : module(module), target(target), plain(plain) {}

  /// The function for `kernel`, which is shared by all with the same body.
  const KernelFunction &get(nn::KernelOp kernel);

private:
  KernelFunction generate(nn::KernelOp op);

  ModuleOp module;
  const Cpu &target;
  bool plain;
  std::map<SmallVector<uintptr_t>, KernelFunction> functions;
};

} // namespace oc::codegen
