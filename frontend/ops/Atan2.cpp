#include "frontend/ops/Atan2.h"

#include "dialects/nn/Queries.h"

#include <numbers>

namespace oc::frontend {

using namespace nn;

/// The tensor that `value` broadcasts or widens.
static Value origin(Value value) {
  while (Operation *op = value.getDefiningOp()) {
    bool addsAxes =
        isa<ReshapeOp>(op) &&
        llvm::equal(Tensor(op->getOperand(0)).shape(),
                    ArrayRef(Tensor(value).shape())
                        .take_back(Tensor(op->getOperand(0)).rank()));
    if (!isa<BroadcastOp>(op) && !(isa<CastOp>(op) && isWidening(op)) &&
        !addsAxes)
      break;
    value = op->getOperand(0);
  }
  return value;
}

/// The number that `value` repeats, if that is known.
static std::optional<double> numberIn(GraphBuilder &b, Value value) {
  if (std::optional<double> uniform = matchUniform(value))
    return uniform;
  Tensor source = stripViews(value);
  std::optional<SmallVector<double>> elements;
  if (source.numElements() == 1)
    elements = b.readReals(source);
  return elements ? std::optional(elements->front()) : std::nullopt;
}

/// True if `condition` compares `value` with zero, on the side `valueSide`.
static bool testsSign(GraphBuilder &b, Value condition, Value value,
                      unsigned valueSide) {
  Operation *op = origin(condition).getDefiningOp();
  return isa_and_present<LessOp, LessEqualOp>(op) &&
         origin(op->getOperand(valueSide)) == origin(value) &&
         numberIn(b, op->getOperand(1 - valueSide)) == 0;
}

/// True if `value` is `Op(angle, pi)`, to the precision of a bf16.
template <typename Op>
static bool turnsByHalf(GraphBuilder &b, Value value, Value angle) {
  auto op = value.getDefiningOp<Op>();
  return op && op.getLhs() == angle &&
         std::abs(numberIn(b, op.getRhs()).value_or(0) - std::numbers::pi) <
             1e-3;
}

/// True for -0 too.
static Tensor hasSignBit(GraphBuilder &b, Tensor x) {
  unsigned width = x.elementType().getIntOrFloatBitWidth();
  return b.less(b.bitcast(x, b.ops().getIntegerType(width)), 0.0);
}

static Tensor atan2(GraphBuilder &b, Tensor y, Tensor x) {
  Tensor isLeft = hasSignBit(b, x), isBelow = hasSignBit(b, y);
  // Two zeros or two infinities have no quotient.
  Tensor rise = b.abs(y), run = b.abs(x);
  Tensor angle = b.create<AtanOp>(
      b.select(b.equal(rise, run), b.cast(b.less(0.0, rise), x.elementType()),
               b.div(rise, run)));
  angle = b.select(isLeft, b.sub(std::numbers::pi, angle), angle);
  return b.select(isBelow, b.neg(angle), angle);
}

Tensor recognizeAtan2(GraphBuilder &b, Tensor outer) {
  if (!outer.isFloat())
    return {};
  auto choice = b.widen(outer).getDefiningOp<SelectOp>();
  auto turned = choice ? choice.getIfTrue().getDefiningOp<SelectOp>() : nullptr;
  auto angle = turned ? choice.getIfFalse().getDefiningOp<AtanOp>() : nullptr;
  auto slope = angle ? angle.getInput().getDefiningOp<DivOp>() : nullptr;
  if (!slope || !turnsByHalf<AddOp>(b, turned.getIfTrue(), angle) ||
      !turnsByHalf<SubOp>(b, turned.getIfFalse(), angle) ||
      !testsSign(b, choice.getCondition(), slope.getRhs(), /*valueSide=*/0) ||
      !testsSign(b, turned.getCondition(), slope.getLhs(), /*valueSide=*/1))
    return {};
  return b.cast(atan2(b, slope.getLhs(), slope.getRhs()), outer.elementType());
}

} // namespace oc::frontend
