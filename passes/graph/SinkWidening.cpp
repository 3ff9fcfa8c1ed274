// Moves views under the ops that widen stored weights or dequantize, so that
// the narrow elements are the ones that are rearranged and kept in memory.
//
// Ensures: results are unchanged, but for the sign of a zero; a dequantization
//          of quantized activations reads `ui8`, which byte products take.
// Skips:   a requantization to another scale or zero point.

#include "dialects/nn/Constants.h"
#include "dialects/nn/Queries.h"
#include "dialects/nn/TensorBuilder.h"
#include "passes/Passes.h"

#include "mlir/Dialect/Utils/StructuredOpsUtils.h"

namespace oc {
#define GEN_PASS_DEF_SINKWIDENING
#include "passes/Passes.h.inc"

using namespace nn;

/// Builds `op` again on `inputs`, which may have another element type.
static Tensor applyTo(OpBuilder &builder, Operation *op, ValueRange inputs) {
  Type type = tensorType(Tensor(op->getResult(0)).shape(),
                         Tensor(inputs[0]).elementType());
  return Value(clone(builder, op, TypeRange(type), inputs)->getResult(0));
}

static bool rearranges(Operation *op) {
  return isa_and_present<ReshapeOp, TransposeOp, SliceOp>(op);
}

static void swapWithWidening(Operation *view) {
  Operation *source = view->getOperand(0).getDefiningOp();
  if (!isa_and_present<DequantizeOp>(source) &&
      !(isa_and_present<CastOp>(source) && isStoredNarrow(view->getOperand(0))))
    return;
  OpBuilder builder(view);
  TensorBuilder b(builder, view->getLoc());
  Shape shape = Tensor(view->getResult(0)).shape();
  auto operands =
      llvm::map_to_vector(source->getOperands(), [&](Tensor x) -> Value {
        Tensor element = stripViews(x);
        return element.numElements() == 1
                   ? b.broadcast(b.reshape(element, {}), shape)
                   : applyTo(builder, view, x);
      });
  view->replaceAllUsesWith(
      clone(builder, source, view->getResultTypes(), operands));
}

/// True if quantizing gives back what was dequantized, and keeps its order.
static bool areInverse(QuantizeOp quantize, DequantizeOp dequantize) {
  std::optional<double> scale = matchUniform(quantize.getScale());
  std::optional<double> zero = matchUniform(quantize.getZero());
  return scale > 0x1p-100 && scale < 0x1p100 && zero &&
         scale == matchUniform(dequantize.getScale()) &&
         zero == matchUniform(dequantize.getZero()) &&
         dequantize.getType().getElementType().isF32() &&
         quantize.getType().getElementType() ==
             Tensor(dequantize.getInput()).elementType();
}

/// The quantized values that `op` would make of `x`, if that takes no
/// arithmetic: `x` is dequantized, and perhaps pooled or concatenated.
static Tensor requantized(QuantizeOp op, Tensor x) {
  Operation *source = x.getDefiningOp();
  if (auto inverse = dyn_cast_if_present<DequantizeOp>(source))
    return areInverse(op, inverse) ? Tensor(inverse.getInput()) : Tensor();
  auto pool = dyn_cast_if_present<PoolOp>(source);
  if (pool ? pool.getKind() != Pooling::Max
           : !isa_and_present<ConcatOp>(source))
    return {};
  SmallVector<Value> parts;
  for (Value operand : source->getOperands())
    if (!parts.emplace_back(operand.getDefiningOp<DequantizeOp>()
                                ? requantized(op, operand)
                                : Tensor()))
      return {};
  OpBuilder builder(op);
  return applyTo(builder, source, parts);
}

/// `x + 128` as `ui8`, if the quantization that makes `x` can add that.
static Tensor quantizeUnsigned(OpBuilder &builder, Tensor x) {
  Operation *op = x.getDefiningOp();
  if (auto quantize = dyn_cast_if_present<QuantizeOp>(op)) {
    TensorBuilder b(builder, op->getLoc());
    return b.create<QuantizeOp>(quantize.getInput(), quantize.getScale(),
                                b.flipSignedness(quantize.getZero()));
  }
  if (!rearranges(op) && !isa_and_present<PoolOp>(op))
    return {};
  Tensor input = quantizeUnsigned(builder, op->getOperand(0));
  return input ? applyTo(builder, op, input) : Tensor();
}

static void makeUnsigned(DequantizeOp op, const ConstantValues &constants) {
  Tensor input = op.getInput();
  if (!input.elementType().isSignlessInteger(8) || constants.contains(input))
    return;
  OpBuilder builder(op);
  if (Tensor shifted = quantizeUnsigned(builder, input)) {
    op.getInputMutable().assign(shifted);
    op.getZeroMutable().assign(
        TensorBuilder(builder, op.getLoc()).flipSignedness(op.getZero()));
  }
}

namespace {
struct SinkWidening : impl::SinkWideningBase<SinkWidening> {
  bool hasWork() override {
    return hasAny<CastOp, QuantizeOp, DequantizeOp, FieldsOp>();
  }

  void runOnModel(Block &body) override {
    for (Operation *op : allOps(body)) {
      if (rearranges(op))
        swapWithWidening(op);
      else if (auto quantize = dyn_cast<QuantizeOp>(op))
        if (Tensor same = requantized(quantize, quantize.getInput()))
          quantize.replaceAllUsesWith(same);
    }
    eraseDeadOps(body);
    ConstantValues constants(body);
    for (Operation *op : allOps(body))
      if (auto dequantize = dyn_cast<DequantizeOp>(op))
        makeUnsigned(dequantize, constants);
    eraseDeadOps(body);
  }
};
} // namespace
} // namespace oc
