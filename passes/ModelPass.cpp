#include "passes/ModelPass.h"

namespace oc {

constexpr StringLiteral notOneFunction = "expected one function with one block";

func::FuncOp findModel(ModuleOp module) {
  auto models =
      llvm::filter_to_vector(module.getOps<func::FuncOp>(),
                             [](func::FuncOp f) { return f.isPublic(); });
  if (models.size() == 1 && models.front().getBody().hasOneBlock())
    return models.front();
  emitError(module.getLoc(), notOneFunction);
  return nullptr;
}

void ModelPass::runOnOperation() {
  // Private functions are outlined kernels.
  if (getOperation().isPrivate())
    return;
  if (getOperation().getBody().hasOneBlock())
    return hasWork() ? runOnModel(getOperation().front())
                     : markAllAnalysesPreserved();
  getOperation().emitError(notOneFunction);
  signalPassFailure();
}

} // namespace oc
