// Stores the constant right operand of each product in panels of columns, so
// that a register tile reads it as a few sequential streams. Factors that
// are narrower than their sums are interleaved into words, and a few columns
// are each stored by themselves. A stack from which a call picks the operand,
// such as experts, is packed whole. Words have no other form, so if they are
// not constant, each call packs them.
//
// Requires: views are under the ops that widen weights.
// Ensures:  the packing is ordinary ops, left for `nn-evaluate-constants`,
//           under an `nn.unpack` that gives back the original tensor.
// Skips:    convolutions whose groups straddle panels; uniform floats;
//           and products that are constant themselves.

#include "dialects/nn/Constants.h"
#include "dialects/nn/Queries.h"
#include "dialects/nn/TensorBuilder.h"
#include "passes/Passes.h"
#include "passes/target/Tuning.h"

#include "mlir/IR/IRMapping.h"

namespace oc {
#define GEN_PASS_DEF_PACKWEIGHTS
#include "passes/Passes.h.inc"

using namespace nn;

namespace {
/// The attributes of an `nn.unpack`, and the columns in its panels.
struct Packing {
  int64_t axis, width, interleave;
};
} // namespace

/// The `[blocks, 1, columns]` whose rows the matrix `x` repeats, or null.
static Tensor matchBlocks(Tensor x) {
  auto merged = x.getDefiningOp<ReshapeOp>();
  auto repeated =
      merged ? merged.getInput().getDefiningOp<BroadcastOp>() : nullptr;
  if (!repeated || x.rank() != 2)
    return {};
  Shape shape = shapeOf(repeated.getType());
  Tensor blocks = repeated.getInput();
  return blocks.shape() == Shape{shape[0], 1, x.size(1)} &&
                 shape[2] == x.size(1) &&
                 stripViews(blocks).getDefiningOp<ConstantOp>() &&
                 !matchUniform(blocks)
             ? blocks
             : Tensor();
}

/// The slice by which `matrix` is one of a stack, or null. Which one it is may
/// depend on the call.
static SliceOp matchPick(Tensor matrix) {
  auto reshape = matrix.getDefiningOp<ReshapeOp>();
  auto slice = reshape ? reshape.getInput().getDefiningOp<SliceOp>() : nullptr;
  if (!slice || matrix.rank() != 2 ||
      shapeOf(slice.getType()) != Shape{1, matrix.size(0), matrix.size(1)})
    return {};
  Tensor stack = slice.getInput();
  return ArrayRef(stack.shape()).drop_front() == ArrayRef(matrix.shape())
             ? slice
             : SliceOp();
}

static Tensor pack(OpBuilder &builder, Location loc, Tensor weights,
                   Packing packing) {
  if (Operation *widening = weights.getDefiningOp(); isWidening(widening)) {
    // The scales of blocks are too many to be read with long strides.
    IRMapping mapping;
    for (OpOperand &operand : widening->getOpOperands()) {
      Value stored = operand.get();
      if (auto cast = stored.getDefiningOp<CastOp>(); isWidening(cast))
        stored = cast.getInput();
      if (operand.getOperandNumber() == 0 || matchBlocks(stored))
        mapping.map(operand.get(), pack(builder, loc, operand.get(), packing));
    }
    return Value(builder.clone(*widening, mapping)->getResult(0));
  }
  TensorBuilder b(builder, loc);
  if (Tensor blocks = packing.interleave == 1 ? matchBlocks(weights) : Tensor())
    return b.repeatEach(
        pack(builder, loc, b.reshape(blocks, {blocks.size(0), blocks.size(2)}),
             packing),
        0, floorDiv(weights.size(0), blocks.size(0)));
  auto [axis, width, interleave] = packing;
  int64_t last = weights.rank() - 1;
  Dim panels = ceilDiv(weights.size(last), width),
      rows = ceilDiv(weights.size(-2), interleave);
  Tensor x = b.pad(weights, last, 0, panels * width - weights.size(last));
  x = b.pad(x, last - 1, 0, rows * interleave - weights.size(-2));

  Shape split(ArrayRef(x.shape()).drop_back(2));
  split.append({rows, interleave, panels, width});
  Axes order = axisRange(0, last);
  order.insert(order.begin() + axis, last + 1);
  order.append({last + 2, last});
  x = b.transpose(b.reshape(x, split), order);
  Shape packed = x.shape();
  packed.pop_back();
  packed.back() = width * interleave;
  return b.create<UnpackOp>(weights.type(), b.reshape(x, packed), axis,
                            interleave);
}

static bool multipliesWords(Operation *product) {
  return weightsOf(product).elementType() !=
         Tensor(product->getResult(0)).elementType();
}

static std::optional<Packing> choosePacking(Operation *op, Tensor weights) {
  int64_t axis = isa<MatMulOp>(op) ? weights.rank() - 2 : 0;
  int64_t columns = weights.size(-1).getOffset(),
          depth = weights.size(-2).getOffset();
  if (auto conv = dyn_cast<ConvOp>(op); conv && conv.getGroups() > 1) {
    int64_t features = columns / static_cast<int64_t>(conv.getGroups());
    bool sharesPanels = tuning::panelWidth % features == 0 &&
                        columns > tuning::panelWidth && !multipliesWords(op);
    if (features % tuning::panelWidth != 0 && !sharesPanels)
      return std::nullopt;
  }
  if (multipliesWords(op))
    return Packing{axis, tuning::panelWidth,
                   tuning::wordBytes / byteWidth(weights.elementType())};
  if (matchUniform(weights))
    return std::nullopt;
  bool isNarrow = columns <= tuning::maxDotColumns &&
                  depth >= tuning::panelWidth && !isa<WinogradOp>(op);
  return Packing{axis, isNarrow ? 1 : tuning::panelWidth, 1};
}

/// Packs the whole stack, if the floats `matrix` are picked from a constant
/// one.
static Tensor packPicked(Operation *op, Tensor matrix,
                         const ConstantValues &constants) {
  OpBuilder builder(op);
  TensorBuilder b(builder, op->getLoc());
  if (auto cast = matrix.getDefiningOp<CastOp>(); isWidening(cast)) {
    Tensor narrow = packPicked(op, cast.getInput(), constants);
    return narrow ? b.cast(narrow, matrix.elementType()) : Tensor();
  }
  SliceOp slice = matchPick(matrix);
  if (!slice || !matrix.isFloat() || !constants.contains(slice.getInput()) ||
      matrix.numElements() == 0)
    return {};
  Tensor stack =
      pack(builder, op->getLoc(), slice.getInput(), {1, tuning::panelWidth, 1});
  return b.reshape(b.create<SliceOp>(slice.getType(), stack, slice.getStarts(),
                                     slice.getSteps()),
                   matrix.shape());
}

namespace {
struct PackWeights : impl::PackWeightsBase<PackWeights> {
  void runOnModel(Block &body) override {
    ConstantValues constants(body);
    for (Operation *op : allOps(body)) {
      if (!weightsOf(op) || constants.contains(op->getResult(0)))
        continue;
      // Matrices that repeat over a batch are packed once.
      Tensor operand = weightsOf(op), weights = operand;
      if (auto repeated = operand.getDefiningOp<BroadcastOp>();
          repeated && isa<MatMulOp>(op) &&
          Tensor(repeated.getInput()).size(-1) == operand.size(-1) &&
          Tensor(repeated.getInput()).size(-2) == operand.size(-2))
        weights = repeated.getInput();
      if (!constants.contains(weights) && isa<MatMulOp>(op))
        if (Tensor packed = packPicked(op, operand, constants))
          op->setOperand(1, packed);
      if (!(constants.contains(weights) || multipliesWords(op)) ||
          weights.numElements() == 0)
        continue;
      if (std::optional<Packing> packing = choosePacking(op, weights)) {
        OpBuilder builder(op);
        Tensor packed = pack(builder, op->getLoc(), weights, *packing);
        op->setOperand(1, TensorBuilder(builder, op->getLoc())
                              .broadcast(packed, operand.shape()));
      }
    }
    eraseDeadOps(body);
  }
};
} // namespace
} // namespace oc
