// The base of the passes that work on a model's function.

#pragma once

#include "dialects/Namespaces.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace oc {

/// The module's one public function. Reports an error, and gives null, if there
/// is none with one block.
func::FuncOp findModel(ModuleOp module);

class ModelPass : public OperationPass<func::FuncOp> {
protected:
  using OperationPass::OperationPass;

  virtual void runOnModel(Block &body) = 0;

private:
  void runOnOperation() final;
};

} // namespace oc
