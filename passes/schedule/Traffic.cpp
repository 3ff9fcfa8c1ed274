#include "passes/schedule/Traffic.h"

#include "dialects/nn/Queries.h"
#include "passes/memory/InPlace.h"

namespace oc::codegen {

using namespace nn;

/// A slice or a gather leaves out elements, and other ops read them all.
static Dim elementsRead(Tensor tensor) {
  Dim count;
  for (OpOperand &use : tensor.getUses()) {
    Operation *user = use.getOwner();
    if (isa<InsertOp>(user) && use.getOperandNumber() == 1)
      continue;
    if (use.getOperandNumber() != 0 ||
        !(isa<ViewOpInterface, GatherOp>(user) || isWidening(user)))
      return tensor.numElements();
    count += elementsRead(user->getResult(0));
  }
  return min(tensor.numElements(), count);
}

Traffic estimateTraffic(KernelOp kernel) {
  Traffic traffic{byteSize(kernel.getStored().getType()), 0};
  for (Value byproduct : kernel.getByproducts())
    traffic.data += byteSize(byproduct.getType());
  for (auto [operand, argument] :
       llvm::zip_equal(kernel.getInputs(), kernel.getBody()->getArguments())) {
    bool isWeight = stripReshapes(operand).getDefiningOp<ConstantOp>();
    (isWeight ? traffic.weights : traffic.data) +=
        elementsRead(argument) * byteWidth(Tensor(argument).elementType());
  }
  if (findUpdatedOperand(kernel)) {
    Operation *anchor = kernel.getAnchor();
    auto append = dyn_cast<AppendOp>(anchor);
    Type added = append ? append.getFresh().getType()
                        : cast<ScatterOp>(anchor).getUpdates().getType();
    traffic.data +=
        isInPlace() * (byteSize(added) - byteSize(kernel.getType()) -
                       byteSize(anchor->getOperand(0).getType()));
  }
  return traffic;
}

} // namespace oc::codegen
