// Spells out a normalization of groups of channels with statistics for each
// channel. That form works in any layout, while the reshape into groups would
// force the data out of channels-last.
//
// Ensures: results change by rounding only.
// Skips:   models without a convolution, whose data is not channels-last, and
//          half types.

#include "dialects/nn/Constants.h"
#include "dialects/nn/Queries.h"
#include "dialects/nn/TensorBuilder.h"
#include "dialects/symbolic/Indexing.h"
#include "passes/Passes.h"

namespace oc {
#define GEN_PASS_DEF_EXPANDGROUPNORM
#include "passes/Passes.h.inc"

using namespace nn;

namespace {
/// Works on `[batch, channels, spatial...]`, with statistics `[batch, groups]`.
class GroupBuilder : public TensorBuilder {
public:
  GroupBuilder(OpBuilder &builder, Location loc, Tensor x, const Dim &groups)
      : TensorBuilder(builder, loc), shape(x.shape()), groups(groups),
        members(floorDiv(shape[1], groups)) {}

  Tensor groupMean(Tensor x) {
    Tensor channels =
        reshape(mean(x, axisRange(2, x.rank())), {shape[0], groups, members});
    return reshape(mean(channels, 2), {shape[0], groups});
  }

  /// Gives each element its group's value.
  Tensor spread(Tensor values) {
    Tensor channels =
        repeatEach(broadcast(values, {values.size(0), groups}), 1, members);

    return broadcast(
        reshape(channels, join(channels.shape(), Shape(shape.size() - 2, 1))),
        shape);
  }

  /// The operand of `op` that is the same throughout each group, or null.
  Tensor matchPerGroup(Operation *op, Value data) {
    if (!isa<AddOp, MulOp>(op) || op->getOperand(0) != data)
      return {};
    Tensor other = op->getOperand(1);
    if (std::optional<double> uniform = matchUniform(other))
      return full({1, 1}, other.elementType(), *uniform);
    auto repeated = other.getDefiningOp<BroadcastOp>();
    Tensor source = repeated ? Tensor(repeated.getInput()) : other;
    return source.numElements() == groups && source.size(1) == groups
               ? reshape(source, {1, groups})
               : Tensor();
  }

private:
  Shape shape;
  Dim groups, members;
};
} // namespace

static void expandGroups(NormalizeOp op) {
  auto reshape = op.getInput().getDefiningOp<ReshapeOp>();
  if (!reshape)
    return;
  Tensor x = reshape.getInput(), grouped = op.getInput();
  if (x.rank() < 3 || op.getAxes() != ArrayRef(axisRange(2, grouped.rank())) ||
      grouped.size(0) != x.size(0) || !grouped.size(1).isConstant() ||
      grouped.size(1) == 0 || mod(x.size(1), grouped.size(1)) != 0 ||
      computeType(x.elementType()) != x.elementType())
    return;

  // Follows the scale and the shift of each group, up to the reshape back.
  OpBuilder builder(op);
  GroupBuilder b(builder, op.getLoc(), x, grouped.size(1));
  SmallVector<std::pair<Operation *, Tensor>> steps;
  Value last = op;
  while (last.hasOneUse() && last.user_begin()->getBlock() == op->getBlock()) {
    builder.setInsertionPoint(*last.user_begin());
    Tensor parameter = b.matchPerGroup(*last.user_begin(), last);
    if (!parameter)
      break;
    steps.emplace_back(*last.user_begin(), parameter);
    last = last.user_begin()->getResult(0);
  }
  auto back =
      last.hasOneUse() ? dyn_cast<ReshapeOp>(*last.user_begin()) : nullptr;
  if (!back || back.getType() != x.getType())
    return;

  builder.setInsertionPoint(back);
  Tensor centered = b.create<SubOp>(x, b.spread(b.groupMean(x)));
  Tensor variance = b.groupMean(b.create<MulOp>(centered, centered));
  Tensor y = b.create<MulOp>(centered,
                             b.spread(b.inverseDeviation(
                                 variance, op.getEpsilon().convertToDouble())));
  for (auto [step, parameter] : steps) {
    Tensor each = b.spread(parameter);
    y = isa<MulOp>(step) ? b.create<MulOp>(y, each) : b.create<AddOp>(y, each);
  }
  back.replaceAllUsesWith(y);
}

namespace {
struct ExpandGroupNorm : impl::ExpandGroupNormBase<ExpandGroupNorm> {
  bool hasWork() override { return hasAny<ConvOp>(); }

  void runOnModel(Block &body) override {
    for (Operation *op : allOps(body))
      if (auto normalize = dyn_cast<NormalizeOp>(op))
        expandGroups(normalize);
    eraseDeadOps(body);
  }
};
} // namespace
} // namespace oc
