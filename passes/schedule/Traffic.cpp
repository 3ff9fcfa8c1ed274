#include "passes/schedule/Traffic.h"

#include "dialects/nn/Queries.h"

namespace oc::codegen {

using namespace nn;

/// A slice or a gather leaves out elements, and other ops read them all.
static Dim elementsRead(Tensor tensor) {
  if (!tensor.hasOneUse())
    return tensor.numElements();
  Operation *user = *tensor.user_begin();
  if (user->getOperand(0) != tensor ||
      !(isa<ViewOpInterface, GatherOp>(user) || isWidening(user)))
    return tensor.numElements();
  return min(tensor.numElements(), elementsRead(user->getResult(0)));
}

Traffic estimateTraffic(KernelOp kernel) {
  Traffic traffic{byteSize(kernel.getType()), 0};
  for (auto [operand, argument] :
       llvm::zip_equal(kernel.getInputs(), kernel.getBody()->getArguments())) {
    bool isWeight = stripReshapes(operand).getDefiningOp<ConstantOp>();
    (isWeight ? traffic.weights : traffic.data) +=
        elementsRead(argument) * byteWidth(Tensor(argument).elementType());
  }
  return traffic;
}

} // namespace oc::codegen
