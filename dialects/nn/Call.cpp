// The sizes and the rules of `nn.call`.

#include "dialects/nn/Ops.h"

namespace oc::nn {

Dim CallOp::sizeFor(StringRef symbol) { return max(Dim::data(symbol), 0); }

StringAttr CallOp::findSymbol(const Dim &size) {
  for (StringAttr symbol : getSymbols().getAsRange<StringAttr>())
    if (size == sizeFor(symbol))
      return symbol;
  return nullptr;
}

static bool isParameter(Attribute value) {
  if (auto list = dyn_cast<ArrayAttr>(value))
    return llvm::all_of(list, llvm::IsaPred<StringAttr>);
  if (auto number = dyn_cast<FloatAttr>(value))
    return number.getType().isF32();
  if (auto number = dyn_cast<IntegerAttr>(value))
    return number.getType().isSignlessInteger(64);
  if (isa<DenseIntOrFPElementsAttr, DenseResourceElementsAttr, BlobAttr>(
          value)) {
    auto type = dyn_cast<RankedTensorType>(cast<TypedAttr>(value).getType());
    auto blob = dyn_cast<BlobAttr>(value);
    return type && type.hasStaticShape() &&
           type.getElementType().isIntOrFloat() &&
           (!blob || byteSize(type) == static_cast<int64_t>(blob.getLength()));
  }
  return isa<StringAttr, DenseF32ArrayAttr, DenseI64ArrayAttr>(value);
}

static LogicalResult verifyDecidedSizes(CallOp op) {
  DenseSet<StringAttr> decided;
  bool isInFormula = false;
  for (Type type : op.getResultTypes())
    for (const Dim &size : shapeOf(type)) {
      if (StringAttr symbol = op.findSymbol(size))
        decided.insert(symbol);
      else
        size.forEachSymbol([&](const AtomRef &atom) {
          isInFormula |=
              atom->kind == Atom::Data && op.findSymbol(op.sizeFor(atom->name));
        });
    }
  if (isInFormula || decided.size() != op.getSymbols().size())
    return op.emitOpError("expected each symbol to stand for whole sizes of "
                          "the results, and for at least one");
  return success();
}

LogicalResult CallOp::verify() {
  size_t given = llvm::count_if(getInputNames().getAsValueRange<StringAttr>(),
                                [](StringRef name) { return !name.empty(); });
  if (given != getInputs().size() || getResultNames().size() != getNumResults())
    return emitOpError("expected a name for each operand and each result");
  for (NamedAttribute parameter : getParameters())
    if (!isParameter(parameter.getValue()))
      return emitOpError("cannot pass on the parameter ")
             << parameter.getName();
  return verifyDecidedSizes(*this);
}

} // namespace oc::nn
