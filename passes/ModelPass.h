// The base of the passes that work on a model's function.

#pragma once

#include "dialects/Namespaces.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace oc {

/// The module's one public function. Reports an error, and gives null, if there
/// is none with one block.
func::FuncOp findModel(ModuleOp module);

/// The kinds of op in a model. It is kept for as long as passes find no work.
class Census {
public:
  explicit Census(Operation *model) {
    model->walk(
        [&](Operation *op) { kinds.insert(op->getName().getTypeID()); });
  }
  template <typename... Ops>
  bool hasAny() const {
    return (kinds.contains(TypeID::get<Ops>()) || ...);
  }

private:
  DenseSet<TypeID> kinds;
};

class ModelPass : public OperationPass<func::FuncOp> {
protected:
  using OperationPass::OperationPass;

  virtual void runOnModel(Block &body) = 0;
  /// False if the model lacks the ops that the pass is about. Most passes are
  /// then skipped without walking a model that has outgrown the caches.
  virtual bool hasWork() { return true; }
  template <typename... Ops>
  bool hasAny() {
    return getAnalysis<Census>().hasAny<Ops...>();
  }

private:
  void runOnOperation() final;
};

} // namespace oc
