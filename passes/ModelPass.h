// The base of the passes that work on a model's function.

#pragma once

#include "dialects/Namespaces.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace oc {

class ModelPass : public OperationPass<func::FuncOp> {
protected:
  using OperationPass::OperationPass;

  virtual void runOnModel(Block &body) = 0;

private:
  void runOnOperation() final {
    if (getOperation().getBody().hasOneBlock())
      return runOnModel(getOperation().front());
    getOperation().emitError("expected one function with one block");
    signalPassFailure();
  }
};

} // namespace oc
