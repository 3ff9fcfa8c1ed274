#include "passes/codegen/elements/Pointwise.h"

#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/elements/MathFunctions.h"
#include "passes/codegen/elements/Reduction.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

namespace oc::codegen {

/// How many steps of its scale `op` finds `x` from its zero, before rounding.
static Lanes countSteps(nn::QuantizeOp op, Lanes x, Lanes scale, Lanes zero) {
  FunctionBuilder &code = x.code();
  Type single = code.getF32Type();
  auto limit = [&](nn::Reduction kind) {
    return castTo(identityOf(code, kind, op.getType().getElementType()),
                  single) -
           castTo(zero, single);
  };
  Lanes scaled = roundTo(x / scale, op.getScale().getType().getElementType());
  return atMost(atLeast(limit(nn::Reduction::Max), castTo(scaled, single)),
                limit(nn::Reduction::Min));
}

nn::QuantizeOp findUndone(Operation *op) {
  auto dequantize = dyn_cast<nn::DequantizeOp>(op);
  auto quantize = dequantize
                      ? dequantize.getInput().getDefiningOp<nn::QuantizeOp>()
                      : nullptr;
  return quantize && quantize.getZero() == dequantize.getZero() &&
                 quantize.getScale() == dequantize.getScale() &&
                 dequantize.getType().getElementType().isF32()
             ? quantize
             : nullptr;
}

Lanes computeRoundTrip(nn::QuantizeOp op, ArrayRef<Lanes> operands) {
  return roundToWhole(countSteps(op, operands[0], operands[1], operands[2])) *
         operands[1];
}

std::pair<Value, Value> matchGated(Operation *op) {
  if (!isa<nn::MulOp>(op) ||
      !nn::Tensor(op->getResult(0)).elementType().isF32())
    return {};
  for (unsigned side : {0, 1})
    if (auto gate = op->getOperand(side).getDefiningOp<nn::SigmoidOp>())
      return {op->getOperand(1 - side), gate->getOperand(0)};
  return {};
}

Lanes computeGated(Lanes value, Lanes gate) {
  return value / sigmoidDivisor(gate);
}

static Lanes dequantize(Lanes x, Lanes scale, Lanes zero) {
  Type word = x.code().getI32Type();
  return castTo(castTo(x, word) - castTo(zero, word), scale.type()) * scale;
}

static Lanes remainder(Lanes x, Lanes y) {
  if (!x.isFloat())
    return x - x / y * y;
  unify({&x, &y});
  return x.with(arith::RemFOp::create(x.code(), x.value(), y.value()));
}

static Lanes shiftAmount(Lanes y) {
  return y & (y.type().getIntOrFloatBitWidth() - 1);
}

bool isQuickRounding(Operation *op, const Cpu &target) {
  auto cast = dyn_cast<nn::CastOp>(op);
  return cast && cast.getFlushes() && !target.halfDot.empty() &&
         cast.getInput().getType().getElementType().isF32() &&
         cast.getType().getElementType().isBF16();
}

static Lanes roundQuickly(Lanes x) {
  Type half = x.code().getBF16Type();
  return fromStorage(bitsOf(x.convert<arith::TruncFOp>(half)), half);
}

Lanes computePointwise(Operation *op, ArrayRef<Lanes> operands) {
  Type element = nn::Tensor(op->getResult(0)).elementType();
  Lanes x = operands.front(), y = operands.back();
  auto rounded = [&](Lanes exact) { return roundTo(exact, element); };
  return TypeSwitch<Operation *, Lanes>(op)
      .Case([&](nn::NegOp) { return -x; })
      .Case([&](nn::AbsOp) { return abs(x); })
      .Case([&](nn::NotOp) { return ~x; })
      .Case([&](nn::FloorOp) { return x.apply<math::FloorOp>(); })
      .Case([&](nn::CeilOp) { return x.apply<math::CeilOp>(); })
      // Kernels run in the default mode, and few C libraries have `roundeven`.
      .Case([&](nn::RoundOp) { return x.apply<LLVM::RintOp>(); })
      .Case([&](nn::SinOp) { return rounded(sin(x)); })
      .Case([&](nn::CosOp) { return rounded(cos(x)); })
      .Case([&](nn::SigmoidOp) { return rounded(1 / sigmoidDivisor(x)); })
      .Case([&](nn::QuantizeOp quantized) {
        return castTo(roundToInteger(countSteps(quantized, x, operands[1], y)) +
                          castTo(y, x.code().getI32Type()),
                      element);
      })
      .Case([&](nn::DequantizeOp) {
        return rounded(dequantize(x, operands[1], y));
      })
      .Case([&](nn::SqrtOp) { return rounded(x.apply<math::SqrtOp>()); })
      .Case([&](nn::ExpOp) { return rounded(exp(x)); })
      .Case([&](nn::LogOp) { return rounded(log(x)); })
      .Case([&](nn::TanhOp) { return rounded(tanh(x)); })
      .Case([&](nn::ErfOp) { return rounded(erf(x)); })
      .Case([&](nn::GeluOp) { return rounded(gelu(x)); })
      .Case([&](nn::AddOp) { return rounded(x + y); })
      .Case([&](nn::SubOp) { return rounded(x - y); })
      .Case([&](nn::MulOp) { return rounded(x * y); })
      .Case([&](nn::DivOp) { return rounded(x / y); })
      .Case([&](nn::PowOp) { return rounded(pow(x, y)); })
      .Case([&](nn::MinOp) { return minimum(x, y); })
      .Case([&](nn::MaxOp) { return maximum(x, y); })
      .Case([&](nn::AndOp) { return x & y; })
      .Case([&](nn::OrOp) { return x | y; })
      .Case([&](nn::XorOp) { return x ^ y; })
      .Case([&](nn::ShiftLeftOp) { return x << shiftAmount(y); })
      .Case([&](nn::ShiftRightOp) { return x >> shiftAmount(y); })
      .Case([&](nn::RemOp) { return remainder(x, y); })
      .Case([&](nn::AtanOp) { return rounded(atan(x)); })
      .Case([&](nn::BitcastOp cast) {
        return reinterpret(x, cast.getInput().getType().getElementType(),
                           element);
      })
      .Case([&](nn::EqualOp) { return x == y; })
      .Case([&](nn::LessOp) { return x < y; })
      .Case([&](nn::LessEqualOp) { return x <= y; })
      .Case([&](nn::SelectOp) { return select(x, operands[1], y); })
      .Case([&](nn::CastOp cast) {
        return isQuickRounding(cast, x.code().target) ? roundQuickly(x)
                                                      : castTo(x, element);
      })
      .Case([&](nn::PReluOp) { return select(x < 0, rounded(x * y), x); });
}

} // namespace oc::codegen
