// Spells out softmax, normalize and attention in simpler ops. These expansions
// define the three: the plain path runs them, and the special kernels are
// tested against it.
//
// Ensures: what remains works on rows of adjacent elements; with `all`, nothing
//          remains.

#include "dialects/nn/Queries.h"
#include "dialects/nn/TensorBuilder.h"
#include "passes/Passes.h"

namespace oc {

#define GEN_PASS_DEF_EXPANDCOMPOSITES
#include "passes/Passes.h.inc"

using namespace nn;

static Tensor widen(TensorBuilder &b, Tensor x) {
  return b.cast(x, computeType(x.elementType()));
}

static Tensor softmax(TensorBuilder &b, Tensor x, ArrayRef<int64_t> axes) {
  Tensor peak = b.broadcast(b.reduce(Reduction::Max, x, axes), x.shape());
  Tensor powers = b.create<ExpOp>(b.create<SubOp>(x, peak));
  Tensor total = b.broadcast(b.reduce(Reduction::Sum, powers, axes), x.shape());
  return b.create<DivOp>(powers, total);
}

static Tensor expand(TensorBuilder &b, SoftmaxOp op) {
  return softmax(b, widen(b, op.getInput()), op.getAxes());
}

static Tensor expand(TensorBuilder &b, NormalizeOp op) {
  Tensor x = widen(b, op.getInput());
  Tensor centered =
      b.create<SubOp>(x, b.broadcast(b.mean(x, op.getAxes()), x.shape()));
  Tensor variance = b.mean(b.create<MulOp>(centered, centered), op.getAxes());
  Tensor factor =
      b.inverseDeviation(variance, op.getEpsilon().convertToDouble());
  return b.create<MulOp>(centered, b.broadcast(factor, x.shape()));
}

static Tensor expand(TensorBuilder &b, AttentionOp op) {
  Tensor scores =
      b.create<MatMulOp>(widen(b, op.getQuery()), widen(b, op.getKey()));
  scores = b.create<MulOp>(scores,
                           b.fullLike(scores, op.getScale().convertToDouble()));
  if (op.getBias())
    scores = b.create<AddOp>(scores, widen(b, op.getBias()));
  Tensor weights = softmax(b, scores, scores.rank() - 1);
  if (op.getZeroNans())
    weights = b.create<SelectOp>(b.create<EqualOp>(weights, weights), weights,
                                 b.fullLike(weights, 0));
  return b.create<MatMulOp>(weights, widen(b, op.getValue()));
}

template <typename Op>
static void replaceByExpansion(Op op) {
  OpBuilder builder(op);
  TensorBuilder b(builder, op.getLoc());
  op.getResult().replaceAllUsesWith(
      b.cast(expand(b, op), op.getType().getElementType()));
  op.erase();
}

namespace {
struct ExpandComposites : impl::ExpandCompositesBase<ExpandComposites> {
  using Base::Base;

  void runOnModel(Block &body) override {
    for (Operation *op : allOps(body))
      TypeSwitch<Operation *>(op)
          .Case<SoftmaxOp, NormalizeOp>([&](auto composite) {
            if (all || !areTrailing(composite.getAxes(),
                                    composite.getType().getRank()))
              replaceByExpansion(composite);
          })
          .Case([&](AttentionOp attention) {
            if (all)
              replaceByExpansion(attention);
          });
  }
};
} // namespace

} // namespace oc
