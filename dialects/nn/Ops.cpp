#include "dialects/nn/Ops.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"

#include "dialects/nn/Interfaces.cpp.inc"

#define GET_OP_CLASSES
#include "dialects/nn/Ops.cpp.inc"

namespace oc::nn {

Operation *KernelOp::getAnchor() {
  for (Operation &op : *getBody())
    if (isAnchor(&op))
      return &op;
  return nullptr;
}

Value KernelOp::getYielded() {
  return cast<YieldOp>(getBody()->back()).getValue();
}

Value stripReshapes(Value value) {
  while (auto reshape = value.getDefiningOp<ReshapeOp>())
    value = reshape.getInput();
  return value;
}

SmallVector<Dim> usedSymbols(Operation *op) {
  SmallVector<Dim> symbols;
  auto collect = [&](Attribute attribute) {
    auto dims = dyn_cast_or_null<DimsAttr>(attribute);
    if (!dims)
      return;
    for (const Dim &dim : dims.getValues())
      dim.forEachSymbol([&](const AtomRef &atom) {
        if (Dim symbol(atom); !llvm::is_contained(symbols, symbol))
          symbols.push_back(symbol);
      });
  };
  op->walk<WalkOrder::PreOrder>([&](Operation *inner) {
    for (Type type :
         llvm::concat<Type>(llvm::to_vector(inner->getOperandTypes()),
                            llvm::to_vector(inner->getResultTypes())))
      if (auto tensor = dyn_cast<RankedTensorType>(type))
        collect(tensor.getEncoding());
    for (NamedAttribute attribute : inner->getAttrDictionary())
      collect(attribute.getValue());
  });
  return symbols;
}

std::string describeNode(Location loc) {
  auto node = loc->findInstanceOf<NameLoc>();
  if (!node)
    return "";
  std::string text = "node '" + node.getName().str() + "'";
  if (auto type = dyn_cast<NameLoc>(node.getChildLoc()))
    text += " (" + type.getName().str() + ")";
  return text;
}

void eraseDeadOps(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block)))
    if (isOpTriviallyDead(&op))
      op.erase();
}

} // namespace oc::nn
