// How the builder treats strings. They are numbers in the dialect, which ops
// may move and compare for equality, and nothing else.

#include "dialects/nn/Queries.h"
#include "frontend/builder/BuiltinCall.h"
#include "frontend/builder/SmallTypes.h"

#include "llvm/Support/Endian.h"

namespace oc::frontend {

using namespace nn;

Tensor GraphBuilder::strings(ArrayRef<StringRef> elements,
                             ArrayRef<Dim> shape) {
  return constant(
      constantStrings.makeConstant(tensorType(shape, stringType()), elements));
}

std::optional<SmallVector<StringRef>> GraphBuilder::readStrings(Tensor x) {
  if (!x.isString())
    refuse("expected strings, but got {0}", x.elementType());
  if (!constants.contains(x))
    return std::nullopt;
  TypedAttr value;
  if (auto stored = stripReshapes(x).getDefiningOp<ConstantOp>())
    value = stored.getValue();
  else if (auto values = evaluateConstants(x); succeeded(values))
    value = values->front();
  else
    return std::nullopt;
  Bytes numbers = llvm::cantFail(readConstant(value));
  SmallVector<StringRef> texts;
  for (const char *next = numbers->getBufferStart();
       next != numbers->getBufferEnd(); next += sizeof(int32_t))
    texts.push_back(constantStrings.text(
        static_cast<int32_t>(llvm::support::endian::read32le(next))));
  return texts;
}

Tensor GraphBuilder::spellNumbers(Tensor x) {
  x = decode(*this, x);
  Type strings = tensorType(x.shape(), stringType());
  if (x.isFloat())
    return BuiltinCall(*this, "spell_floats")
        .emit(cast(roundTo(x, x.elementType()), doubleType()), strings)[0];
  return BuiltinCall(*this, "spell_integers")
      .emit(cast(x, int64Type()), strings,
            /*parameters=*/x.elementType().isUnsignedInteger())[0];
}

/// Gives `f64` or `i64`, from which `elementType` is an ordinary cast away.
Tensor GraphBuilder::parseNumbers(Tensor x, Type elementType) {
  if (isa<FloatType>(elementType))
    return BuiltinCall(*this, "parse_floats")
        .emit(x, tensorType(x.shape(), doubleType()))[0];
  return BuiltinCall(*this, "parse_integers")
      .emit(x, tensorType(x.shape(), int64Type()),
            /*parameters=*/elementType.isUnsignedInteger())[0];
}

Tensor GraphBuilder::finishStrings(Operation *op) {
  auto holdsStrings = [](Tensor x) { return x.isString(); };
  Tensor result = Value(op->getResult(0));
  if (!result.isString() && llvm::none_of(op->getOperands(), holdsStrings))
    return {};
  auto scatter = dyn_cast<ScatterOp>(op);
  if (isa<ConstantOp, BitcastOp, ViewOpInterface, ConcatOp, GatherOp, SelectOp>(
          op) ||
      (scatter && !scatter.getKind()))
    return {};
  if (isa<EqualOp>(op))
    result = create<EqualOp>(numbersOf(op->getOperand(0)),
                             numbersOf(op->getOperand(1)));
  else if (isa<CastOp>(op) && op->getOperand(0).getType() == result.getType())
    result = op->getOperand(0);
  else
    refuse("it takes only numbers, but is given strings");
  op->erase();
  return result;
}

} // namespace oc::frontend
