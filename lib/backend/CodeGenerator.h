// LLVM's optimizer and code generator, cut down to what kernels need.

#pragma once

#include "dialects/nn/Constants.h"
#include "lib/backend/Variant.h"

#include "llvm/Target/TargetMachine.h"

namespace oc {

class CodeGenerator {
public:
  /// With `isHasty` the code is not optimized, and the time stays in proportion
  /// to a function's length.
  explicit CodeGenerator(const Variant &variant, bool isHasty = false);

  /// Makes `module` and its functions ones for the CPU.
  void adopt(llvm::Module &module) const;
  void optimize(llvm::Module &module) const;
  /// Optimizes first.
  nn::Bytes generate(llvm::Module &module, llvm::CodeGenFileType type) const;

private:
  const Cpu &target;
  const Platform &platform;
  bool isHasty;
  std::unique_ptr<llvm::TargetMachine> machine;
};

} // namespace oc
