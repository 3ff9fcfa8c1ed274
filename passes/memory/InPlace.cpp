#include "passes/memory/InPlace.h"

#include "dialects/nn/Queries.h"

namespace oc {

using namespace nn;

std::optional<unsigned> findUpdatedOperand(KernelOp kernel) {
  Operation *anchor = kernel.getAnchor();
  if (!isa_and_present<AppendOp, ScatterOp>(anchor) || kernel.getReused())
    return std::nullopt;
  Value updated = anchor->getOperand(0);
  auto argument = dyn_cast<BlockArgument>(stripReshapes(updated));
  if (!argument || !isOnlyReshapeOf(updated, argument))
    return std::nullopt;
  return argument.getArgNumber();
}

Dim inPlaceSymbol() { return Dim::data("in_place"); }

Dim isInPlace() { return isLess(0, inPlaceSymbol()); }

bool isLastUse(OpOperand &use) {
  Operation *kernel = use.getOwner();
  auto endsHere = [&](auto &self, Value value) -> bool {
    return llvm::all_of(value.getUses(), [&](OpOperand &other) {
      Operation *user =
          kernel->getBlock()->findAncestorOpInBlock(*other.getOwner());
      return &other == &use || (user->isBeforeInBlock(kernel) &&
                                (!isa<ReshapeOp>(other.getOwner()) ||
                                 self(self, other.getOwner()->getResult(0))));
    });
  };
  return endsHere(endsHere, stripReshapes(use.get()));
}

} // namespace oc
