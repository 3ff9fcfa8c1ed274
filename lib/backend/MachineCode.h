// From the LLVM dialect to LLVM IR, assembly and object code.

#pragma once

#include "dialects/nn/Constants.h"
#include "lib/backend/Variant.h"

namespace llvm {
class LLVMContext;
class Module;
} // namespace llvm

namespace oc {

/// A model as LLVM IR. Call one of its functions, once.
class MachineCode {
public:
  /// A function of each of `exportedNames` will return the model's `OcModel`.
  MachineCode(ArrayRef<Variant> variants, ArrayRef<std::string> exportedNames);
  ~MachineCode();

  /// These two print the first variant.
  void printLLVM(raw_ostream &os);
  void printAssembly(raw_ostream &os);
  /// Relocatable objects that need only the runtime, the weights and libm. They
  /// are generated on all cores, and do not depend on how many there are.
  SmallVector<nn::Bytes> emitObjects();

private:
  SmallVector<Variant> variants;
  std::unique_ptr<llvm::LLVMContext> context;
  SmallVector<std::unique_ptr<llvm::Module>> modules;
};

} // namespace oc
