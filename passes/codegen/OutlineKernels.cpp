// Moves each distinct kernel into a function of its own, so that twelve equal
// layers compile as one.
//
// Requires: kernels have their schedules, since equal ones must agree in those.
// Ensures:  the model's kernels have no bodies; a private function holds one
//           kernel, on the function's arguments; scalars in which otherwise
//           equal kernels differ are among those.

#include "dialects/nn/Queries.h"
#include "passes/Passes.h"
#include "passes/Remarks.h"
#include "passes/codegen/KernelSharing.h"
#include "passes/schedule/Traffic.h"

#include <map>

#define DEBUG_TYPE "nn-outline-kernels"
ALWAYS_ENABLED_STATISTIC(distinctKernels,
                         "Kernels with a function of their own");
ALWAYS_ENABLED_STATISTIC(sharedKernels, "Kernels that share an earlier one's");
#undef DEBUG_TYPE

namespace oc {

#define GEN_PASS_DEF_OUTLINEKERNELS
#include "passes/Passes.h.inc"

using namespace nn;

/// Takes the kernel's body.
static func::FuncOp outline(KernelOp kernel, size_t number) {
  AnchorOpInterface anchor = kernel.getAnchor();
  std::string name = llvm::formatv(
      "{0}_{1}", anchor ? anchor->getName().stripDialect() : "elements",
      number);
  OpBuilder builder(kernel.getContext());
  auto function = func::FuncOp::create(
      builder, kernel.getLoc(), name,
      builder.getFunctionType(kernel.getInputs().getTypes(),
                              kernel.getResultTypes()));
  function.setPrivate();
  builder.setInsertionPointToEnd(function.addEntryBlock());
  auto inner =
      KernelOp::create(builder, kernel.getLoc(), kernel.getResultTypes(),
                       function.getArguments());
  if (kernel.getReused())
    inner.setPlacesAttr(kernel.getPlacesAttr());
  inner.setScheduleAttr(kernel.getScheduleAttr());
  inner.getRegion().takeBody(kernel.getRegion());
  func::ReturnOp::create(builder, kernel.getLoc(), inner.getResults());
  return function;
}

namespace {
struct OutlineKernels : impl::OutlineKernelsBase<OutlineKernels> {
  void runOnOperation() override {
    func::FuncOp model = findModel(getOperation());
    if (!model)
      return signalPassFailure();
    SymbolTable symbols(getOperation());
    struct Function {
      StringAttr name;
      SmallVector<Dim> sizes;
    };
    std::map<codegen::Structure, Function> functions;
    Builder builder(model);
    SmallVector<KernelOp> kernels;
    for (Operation *op : allOps(model.front())) {
      auto kernel = dyn_cast<KernelOp>(op);
      if (!kernel || kernel.getFunction())
        continue;
      codegen::Traffic traffic = codegen::estimateTraffic(kernel);
      kernel.setTrafficAttr(
          DimsAttr::get(&getContext(), {traffic.data, traffic.weights}));
      kernel.setNodesAttr(builder.getStrArrayAttr(kernel.getNodeNames()));
      codegen::sortBody(kernel);
      kernels.push_back(kernel);
    }
    codegen::passScalars(kernels);
    for (KernelOp kernel : kernels) {
      SmallVector<Dim> sizes = usedSymbols(kernel);
      auto [known, isNew] =
          functions.try_emplace(codegen::structureOf(kernel, sizes));
      tally(isNew ? distinctKernels : sharedKernels, kernel);
      if (isNew)
        known->second = {symbols.insert(outline(kernel, functions.size() - 1)),
                         sizes};
      if (sizes != known->second.sizes)
        kernel.setSizesAttr(DimsAttr::get(&getContext(), sizes));
      kernel.getRegion().dropAllReferences();
      kernel.getRegion().getBlocks().clear();
      kernel.removeScheduleAttr();
      kernel.setFunction(known->second.name.getValue());
    }
  }
};
} // namespace

} // namespace oc
