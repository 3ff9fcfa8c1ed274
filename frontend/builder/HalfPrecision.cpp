// How the builder keeps f32 between the ops of a model in f16 or bf16.
//
// Such models are validated on ONNX Runtime, which does the same, and they rely
// on it: the square in an RMSNorm does not fit f16. So an op on halves is built
// in f32. Converters still get a value of the type that they asked for, but the
// next op reads the f32 value that it is rounded from. The rounding is left
// only where halves are stored: in outputs, and in what control flow passes on.
//
// Inputs and weights have no f32 value behind them. They are moved as they are,
// and widened by the op that computes on them.

#include "dialects/nn/Queries.h"
#include "frontend/builder/GraphBuilder.h"

#include "mlir/Dialect/Utils/StructuredOpsUtils.h"

namespace oc::frontend {

using namespace nn;

static bool isHalf(Type element) { return computeType(element) != element; }

static bool holdsHalves(Value value) {
  return isHalf(Tensor(value).elementType());
}

/// True if each of the op's results is one of its operands' elements.
static bool onlyMoves(Operation *op) {
  auto scatter = dyn_cast<ScatterOp>(op);
  return isa<ViewOpInterface, ConcatOp, GatherOp, SelectOp>(op) ||
         (scatter && !scatter.getKind());
}

Tensor GraphBuilder::full(ArrayRef<Dim> shape, Type elementType, double value) {
  if (!isHalf(elementType) ||
      FloatAttr::get(elementType, value).getValueAsDouble() == value)
    return TensorBuilder::full(shape, elementType, value);
  return broadcast(cast(full({}, floatType(), value), elementType), shape);
}

Tensor GraphBuilder::repeatInFloats(Operation *op) {
  Tensor result = Value(op->getResult(0));
  auto operands = llvm::map_to_vector(
      op->getOperands(), [&](Tensor x) -> Value { return widen(x); });
  Type type = tensorType(result.shape(), computeType(result.elementType()));
  return finish(clone(builder, op, TypeRange(type), operands));
}

Tensor GraphBuilder::finishHalfCast(CastOp op) {
  Tensor x = op.getInput();
  Type type = op.getType().getElementType();
  if (x.elementType() == type)
    return fold(op);
  if (isHalf(type)) {
    Tensor wide = cast(x, floatType());
    if (holdsHalves(x)) {
      op.getInputMutable().assign(wide);
      op->moveBefore(builder.getInsertionBlock(), builder.getInsertionPoint());
    }
    Tensor narrow = fold(op);
    unrounded[narrow] = wide;
    return narrow;
  }
  // Passes look for numbers and for broadcasts, and not under casts.
  Tensor simpler;
  if (Tensor wide = unrounded.lookup(x))
    simpler = cast(wide, type);
  else if (std::optional<double> uniform = matchUniform(x);
           uniform && isa<FloatType>(type))
    simpler = full(x.shape(), type, *uniform);
  else if (auto repeated = x.getDefiningOp<BroadcastOp>())
    simpler = broadcast(cast(repeated.getInput(), type), x.shape());
  if (!simpler)
    return fold(op);
  op->erase();
  return simpler;
}

Tensor GraphBuilder::finishHalves(Operation *op) {
  Tensor result = Value(op->getResult(0));
  // A cache holds rounded values, and a product widens its scales by itself.
  if (isa<ConstantOp, BitcastOp, AppendOp, BlockMatMulOp>(op) ||
      (!holdsHalves(result) && llvm::none_of(op->getOperands(), holdsHalves)))
    return fold(op);
  if (auto conversion = dyn_cast<CastOp>(op))
    return finishHalfCast(conversion);
  if (!onlyMoves(op)) {
    Type type = result.elementType();
    Tensor wide = repeatInFloats(op);
    op->erase();
    return cast(wide, type);
  }
  // Both forms are built, so that an output of moved halves is never widened.
  Tensor wide = llvm::any_of(op->getOperands(),
                             [&](Value x) { return unrounded.contains(x); })
                    ? repeatInFloats(op)
                    : Tensor();
  Tensor narrow = fold(op);
  if (wide && narrow == result)
    unrounded[narrow] = wide;
  return narrow;
}

Tensor GraphBuilder::roundTo(Tensor x, Type elementType) {
  x = cast(x, elementType);
  Type wide = tensorType(x.shape(), computeType(elementType));
  return fold(CastOp::create(builder, loc, wide, x));
}

Tensor GraphBuilder::castExplicitly(Tensor x, Type elementType) {
  if (x.elementType() == elementType)
    return x;
  if (x.isString())
    return castExplicitly(parseNumbers(x, elementType), elementType);
  if (isStringType(elementType))
    return spellNumbers(x);
  Value source = stripViews(x);
  if (explicitCasts.contains(source))
    x = roundTo(x, x.elementType());
  Tensor y = cast(x, elementType);
  if (isHalf(elementType))
    explicitCasts.insert(y);
  // Weights are stored narrow. A few numbers, such as a size, may not fit.
  if (source.getDefiningOp<ConstantOp>() && !matchDense(source))
    unrounded.erase(y);
  return y;
}

} // namespace oc::frontend
