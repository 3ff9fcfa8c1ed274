// Each pointwise op becomes one `linalg.generic`. Functions are `math` ops,
// whose approximation is the back end's choice. The rest is the arithmetic of
// the code generator.

#include "passes/codegen/elements/Pointwise.h"
#include "passes/codegen/builder/Conversions.h"
#include "passes/export/Converters.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numbers>

namespace oc::exporting {

using namespace nn;
using codegen::castTo;

static Value reinterpretBits(LinalgBuilder &b, Value x, Type element) {
  Type type = exportedElement(element);
  if (x.getType() == type)
    return x;
  if (x.getType().isInteger(1))
    return arith::ExtUIOp::create(b.code, type, x);
  if (type.isInteger(1))
    return (Lanes(b.code, x) != 0).value();
  return arith::BitcastOp::create(b.code, type, x);
}

static Lanes quantizeElement(LinalgBuilder &b, QuantizeOp op,
                             ArrayRef<Lanes> operands) {
  Type real = op.getScale().getType().getElementType();
  Lanes scaled = b.decode(b.encode(operands[0] / operands[1], real), real);
  Lanes shifted =
      scaled.apply<math::RoundEvenOp>() + castTo(operands[2], scaled.type());
  return castTo(select(isNan(shifted), -HUGE_VAL, shifted),
                op.getType().getElementType());
}

/// The result before it is rounded to a half float.
static Lanes computeElement(LinalgBuilder &b, Operation *op,
                            ArrayRef<Lanes> operands) {
  Lanes x = operands.front(), y = operands.back();
  return TypeSwitch<Operation *, Lanes>(op)
      .Case([&](AtanOp) { return x.apply<math::AtanOp>(); })
      .Case([&](CosOp) { return x.apply<math::CosOp>(); })
      .Case([&](ErfOp) { return x.apply<math::ErfOp>(); })
      .Case([&](ExpOp) { return x.apply<math::ExpOp>(); })
      .Case([&](LogOp) { return x.apply<math::LogOp>(); })
      .Case([&](SinOp) { return x.apply<math::SinOp>(); })
      .Case([&](TanhOp) { return x.apply<math::TanhOp>(); })
      .Case([&](SigmoidOp) { return 1 / ((-x).apply<math::ExpOp>() + 1); })
      .Case([&](GeluOp) {
        Lanes erf = (x * (std::numbers::sqrt2 / 2)).apply<math::ErfOp>();
        Lanes half = x * 0.5;
        return half * (erf + 1);
      })
      .Case([&](PowOp) {
        return x.with(math::PowFOp::create(b.code, x.value(), y.value()));
      })
      .Case([&](MinOp) { return accumulate(Reduction::Min, x, y); })
      .Case([&](MaxOp) { return accumulate(Reduction::Max, x, y); })
      .Case([&](QuantizeOp quantize) {
        return quantizeElement(b, quantize, operands);
      })
      .Case([&](CastOp cast) {
        Type element = cast.getType().getElementType();
        return x.type() == computeType(element) ? x : castTo(x, element);
      })
      .Default(
          [&](Operation *) { return codegen::computePointwise(op, operands); });
}

Array convertPointwise(LinalgBuilder &b, Operation *op) {
  Tensor result(op->getResult(0));
  SmallVector<Access> inputs;
  if (auto prelu = dyn_cast<PReluOp>(op))
    inputs = {accessOf(b, prelu.getInput()),
              {b.get(prelu.getSlope()), b.counters(1, prelu.getAxis())}};
  else
    for (Value operand : op->getOperands())
      inputs.push_back(accessOf(b, operand));

  Type element = result.elementType();
  return b.generic(b.emptyLike(result), inputs, 0,
                   [&](ValueRange stored) -> Value {
                     // These two keep every bit of a half float.
                     if (isa<BitcastOp>(op))
                       return reinterpretBits(b, stored[0], element);
                     if (isa<SelectOp>(op))
                       return arith::SelectOp::create(b.code, stored[0],
                                                      stored[1], stored[2]);
                     SmallVector<Lanes> operands;
                     for (auto [input, value] : llvm::zip(inputs, stored))
                       operands.push_back(b.decode(value, input.array.element));
                     return b.encode(computeElement(b, op, operands), element);
                   });
}

} // namespace oc::exporting
