// A model's signature, and the `OcModel` that gives it to programs.

#pragma once

#include "dialects/nn/Tensor.h"
#include "onnx_compile/model.h"

#include "mlir/IR/BuiltinOps.h"

namespace llvm {
class Module;
} // namespace llvm

namespace oc {

struct ValueInfo {
  StringRef name;
  OcType type;
  nn::Shape shape;
  OcForm form;
};

struct Signature {
  /// Reads the attributes that `nn-emit-loops` leaves on the module.
  explicit Signature(ModuleOp module);

  SmallVector<ValueInfo, 1> inputs, outputs;
};

/// Defines the model's `OcModel`, and a function of each of `exportedNames`
/// that returns it.
void addDescriptor(llvm::Module &module, const Signature &signature,
                   uint64_t weightBytes, ArrayRef<std::string> exportedNames);

} // namespace oc
