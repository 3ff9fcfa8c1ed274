// Stores the constant right operand of each matmul and convolution in panels of
// columns, so that a register tile reads it as a few sequential streams.
//
// Ensures: the packing is ordinary ops, left for `nn-evaluate-constants`, under
//          an `nn.unpack` that gives back the original tensor.
// Skips:   weights that fit one panel already, and convolutions whose groups do
//          not fill whole panels.

#include "dialects/nn/Constants.h"
#include "dialects/nn/TensorBuilder.h"
#include "passes/Passes.h"
#include "passes/Target.h"

namespace oc {

#define GEN_PASS_DEF_PACKWEIGHTS
#include "passes/Passes.h.inc"

using namespace nn;

/// Packs `weights`, whose axes from `firstAxis` on are summed over, but for the
/// last.
static Tensor pack(TensorBuilder &b, Tensor weights, int64_t firstAxis) {
  int64_t last = weights.rank() - 1;
  Dim columns = weights.size(last);
  Dim panels = ceilDiv(columns, Target::panelWidth);
  Tensor padded =
      b.pad(weights, last, 0, panels * Target::panelWidth - columns);

  Shape split = weights.shape();
  split.back() = panels;
  split.push_back(Target::panelWidth);
  Axes order = axisRange(0, last);
  order.insert(order.begin() + firstAxis, last);
  order.push_back(last + 1);
  return b.create<UnpackOp>(
      weights.type(), b.transpose(b.reshape(padded, split), order), firstAxis);
}

static bool fillsPanels(ConvOp conv) {
  auto groups = static_cast<int64_t>(conv.getGroups());
  return groups == 1 || mod(Tensor(conv.getFilter()).size(-1),
                            groups * Target::panelWidth) == 0;
}

namespace {
struct PackWeights : impl::PackWeightsBase<PackWeights> {
  void runOnModel(Block &body) override {
    ConstantValues constants(body);
    for (Operation &op : body) {
      auto conv = dyn_cast<ConvOp>(op);
      if (conv ? !fillsPanels(conv) : !isa<MatMulOp>(op))
        continue;
      // Matrices that repeat over a batch are packed once.
      Tensor operand = op.getOperand(1), weights = operand;
      if (auto repeated = operand.getDefiningOp<BroadcastOp>();
          repeated && !conv &&
          Tensor(repeated.getInput()).size(-1) == operand.size(-1))
        weights = repeated.getInput();
      if (!constants.contains(weights) || matchUniform(weights) ||
          weights.size(-1).getOffset() <= Target::panelWidth)
        continue;
      OpBuilder builder(&op);
      TensorBuilder b(builder, op.getLoc());
      Tensor packed = pack(b, weights, conv ? 0 : weights.rank() - 2);
      op.setOperand(1, b.broadcast(packed, operand.shape()));
    }
    eraseDeadOps(body);
  }
};
} // namespace

} // namespace oc
