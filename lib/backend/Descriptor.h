// A model's signature, and the `OcModel` that gives it to programs.

#pragma once

#include "dialects/nn/State.h"
#include "lib/backend/Variant.h"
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

/// What `OcStatePlan` says.
struct StateInfo {
  nn::State plan;
  ValueInfo next;
};

/// What `OcNode` says.
struct NodeInfo {
  StringRef name, operatorName;
  int64_t opset;
  DictionaryAttr attributes;
  SmallVector<ValueInfo, 1> inputs, outputs;
};

/// How programs see a dynamic size: its name as the model has it, or a formula.
std::string symbolOf(const nn::Dim &size);

struct Signature {
  /// Reads the attributes that `nn-emit-loops` leaves on the module.
  explicit Signature(ModuleOp module);

  /// Without the states.
  SmallVector<ValueInfo, 1> inputs, outputs;
  /// Without their spare rows.
  SmallVector<ValueInfo, 1> states;
  SmallVector<StateInfo, 0> statePlans;
  /// As in `OcProgram`.
  SmallVector<int64_t> ties;
  /// These are known only once the `rt` ops are lowered.
  SmallVector<NodeInfo, 0> suppliedNodes;
};

/// Defines the model's `OcModel` in the LLVM IR of its first variant, and a
/// function of each of `exportedNames` that returns it.
void addDescriptor(llvm::Module &module, ArrayRef<Variant> variants,
                   ArrayRef<std::string> exportedNames);

} // namespace oc
