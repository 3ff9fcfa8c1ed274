#include "dialects/nn/Queries.h"

#include "mlir/IR/AttrTypeSubElements.h"
#include "llvm/Support/ScopedPrinter.h"

namespace oc::nn {

Value stripReshapes(Value value) {
  while (auto reshape = value.getDefiningOp<ReshapeOp>())
    value = reshape.getInput();
  return value;
}

bool isOnlyReshapeOf(Value value, Value source) {
  auto reshape = value.getDefiningOp<ReshapeOp>();
  return value.hasOneUse() &&
         (value == source ||
          (reshape && isOnlyReshapeOf(reshape.getInput(), source)));
}

Value stripViews(Value value) {
  while (auto view = value.getDefiningOp<ViewOpInterface>())
    value = view->getOperand(0);
  return value;
}

bool isWidening(Operation *op) {
  if (isa_and_present<FieldsOp>(op))
    return true;
  return isa_and_present<CastOp, DequantizeOp>(op) &&
         byteWidth(Tensor(op->getResult(0)).elementType()) >
             byteWidth(Tensor(op->getOperand(0)).elementType());
}

bool isStoredNarrow(Value value) {
  Operation *op = stripViews(value).getDefiningOp();
  return isWidening(op) &&
         (stripViews(op->getOperand(0)).getDefiningOp<ConstantOp>() ||
          (op->getOperand(0).getDefiningOp<FieldsOp>() &&
           isStoredNarrow(op->getOperand(0))));
}

bool isStoredAsHalves(Value value) {
  auto cast = stripViews(value).getDefiningOp<CastOp>();
  return cast && isStoredNarrow(value) && Tensor(cast.getInput()).isFloat();
}

Tensor weightsOf(Operation *op) {
  auto anchor = dyn_cast<AnchorOpInterface>(op);
  return anchor ? anchor.getWeights() : Value();
}

static void appendOps(Block &block, SmallVectorImpl<Operation *> &ops) {
  for (Operation &op : block) {
    if (!isa<KernelOp>(op))
      for (Region &region : op.getRegions())
        for (Block &inner : region)
          appendOps(inner, ops);
    ops.push_back(&op);
  }
}

SmallVector<Operation *> allOps(Block &block) {
  SmallVector<Operation *> ops;
  appendOps(block, ops);
  return ops;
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

std::string describeBriefly(const Diagnostic &diagnostic) {
  AttrTypeReplacer replacer;
  replacer.addReplacement([](DimsAttr dims) {
    Shape sizes(dims.getValues());
    for (Dim &size : sizes)
      if (std::string brief = size.str(); brief != llvm::to_string(size))
        size = Dim::size(brief);
    return DimsAttr::get(dims.getContext(), sizes);
  });
  using Kind = DiagnosticArgument::DiagnosticArgumentKind;
  std::string text;
  llvm::raw_string_ostream os(text);
  for (const DiagnosticArgument &part : diagnostic.getArguments())
    if (part.getKind() == Kind::Type)
      os << DiagnosticArgument(replacer.replace(part.getAsType()));
    else if (part.getKind() == Kind::Attribute)
      os << DiagnosticArgument(replacer.replace(part.getAsAttribute()));
    else
      os << part;
  return text;
}

bool isRowGather(Operation *op) {
  auto gather = dyn_cast_if_present<GatherOp>(op);
  if (!gather || gather.getIndices().size() != 1 ||
      Tensor(gather.getIndices()[0]).rank() != 1)
    return false;
  Tensor input = gather.getInput();
  return int64_t(gather.getAxis()) + 1 < input.rank() && input.size(-1) != 1;
}

void eraseDeadOps(Block &block) {
  for (SmallVector<Operation *> ops = allOps(block); !ops.empty();)
    if (Operation *op = ops.pop_back_val(); isOpTriviallyDead(op))
      op->erase();
}

} // namespace oc::nn
