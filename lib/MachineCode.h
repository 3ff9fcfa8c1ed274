// From the LLVM dialect to LLVM IR, assembly and object code.

#pragma once

#include "dialects/nn/Constants.h"
#include "passes/Target.h"

#include "mlir/IR/BuiltinOps.h"

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace oc {

/// A model as LLVM IR. Call one of its functions, once.
class MachineCode {
public:
  /// A function of each of `exportedNames` will return the model's `OcModel`.
  MachineCode(ModuleOp lowered, const Target &target,
              ArrayRef<std::string> exportedNames);
  ~MachineCode();

  void printLLVM(raw_ostream &os);
  void printAssembly(raw_ostream &os);
  /// Relocatable objects that need only the runtime, the weights and libm. They
  /// are generated on all cores, and do not depend on how many there are.
  SmallVector<nn::Bytes> emitObjects();

private:
  const Target &target;
  std::unique_ptr<llvm::LLVMContext> context;
  std::unique_ptr<llvm::Module> module;
};

} // namespace oc
