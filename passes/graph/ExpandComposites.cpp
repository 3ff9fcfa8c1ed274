// Spells out the composite ops in simpler ones. These expansions define them:
// the plain path runs them, and the special kernels are tested against it.
//
// Ensures: a softmax or normalization that remains works on long or few rows
//          of adjacent elements; with `all`, no composite remains.

#include "dialects/nn/AttentionParts.h"
#include "dialects/nn/Queries.h"
#include "dialects/nn/TensorBuilder.h"
#include "dialects/symbolic/Indexing.h"
#include "passes/Passes.h"
#include "passes/target/Tuning.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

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

/// All keys are in the first part.
static Tensor expand(TensorBuilder &b, PartialAttentionOp op) {
  Tensor scores = b.create<MatMulOp>(op.getQuery(), op.getKey());
  auto times = [&](Tensor x, double factor) {
    return b.create<MulOp>(x, b.fullLike(x, factor));
  };
  scores = times(scores, op.getScale().convertToDouble());
  if (double cap = op.getCap().convertToDouble(); cap > 0)
    scores = times(b.create<TanhOp>(times(scores, 1 / cap)), cap);
  if (op.getBias())
    scores = b.create<AddOp>(scores, op.getBias());

  Shape shape = scores.shape();
  int64_t last = scores.rank() - 1;
  auto perKey = [&](Tensor x) {
    return b.broadcast(b.reshape(x, join(x.shape(), Dim(1))), shape);
  };
  Tensor keys = b.broadcast(b.iota(shape.back()), shape),
         isSeen = b.create<AndOp>(
             b.create<LessEqualOp>(perKey(op.getFirsts()), keys),
             b.create<LessOp>(keys, perKey(op.getEnds())));
  scores = b.create<SelectOp>(isSeen, scores, b.fullLike(scores, -HUGE_VAL));
  Tensor value = op.getValue(),
         isUsed =
             b.reduce(Reduction::Max, b.cast(isSeen, b.int32Type()), last - 1);
  isUsed = b.reshape(b.create<LessOp>(b.fullLike(isUsed, 0), isUsed),
                     join(ArrayRef(shape).drop_back(2), {shape.back(), 1}));
  value = b.create<SelectOp>(b.broadcast(isUsed, value.shape()), value,
                             b.fullLike(value, 0));

  double lowest = lowestPeak(scores.elementType());
  Tensor peak = b.reduce(Reduction::Max, scores, last);
  peak = b.create<MaxOp>(peak, b.fullLike(peak, lowest));
  Tensor weights =
      b.create<ExpOp>(b.create<SubOp>(scores, b.broadcast(peak, shape)));
  auto inParts = [&](Tensor x, double empty) {
    return b.pad(
        b.reshape(x, join(ArrayRef(shape).drop_back(), {1, x.size(-1)})), last,
        0, Tensor(op.getResult()).size(-2) - 1,
        b.full({}, x.elementType(), empty));
  };
  return b.concat({inParts(b.create<MatMulOp>(weights, value), 0),
                   inParts(b.reduce(Reduction::Sum, weights, last), 0),
                   inParts(peak, lowest)},
                  last + 1);
}

static Tensor expand(TensorBuilder &b, BlockMatMulOp op) {
  Tensor lhs = op.getLhs();
  Dim depth = lhs.size(-1), columns = Tensor(op.getResult()).size(-1);
  auto asMatrix = [&](Tensor panels) {
    Tensor all = b.reshape(b.transpose(panels, {1, 0, 2}),
                           {panels.size(1), panels.size(0) * panels.size(2)});
    return b.slice(all, 1, 0, columns);
  };
  auto perRow = [&](Tensor perBlock) {
    return b.repeatEach(b.cast(asMatrix(perBlock), b.floatType()), 0,
                        op.getBlockRows());
  };
  Tensor codes = b.create<FieldsOp>(tensorType({depth, columns}, b.uint8Type()),
                                    asMatrix(op.getCodes()), op.getBits());
  Tensor weights = b.create<MulOp>(
      b.create<SubOp>(b.cast(codes, b.floatType()), perRow(op.getZeros())),
      perRow(op.getScales()));
  Dim rows = product(ArrayRef(lhs.shape()).drop_back());
  return b.reshape(b.create<MatMulOp>(b.reshape(lhs, {rows, depth}), weights),
                   shapeOf(op.getType()));
}

static Tensor expand(TensorBuilder &b, AppendOp op) {
  Tensor cache = op.getCache(), fresh = op.getFresh();
  auto axis = static_cast<int64_t>(op.getAxis());
  Tensor all = b.concat({cache, fresh}, axis);
  if (!op.getStarts())
    return all;

  Axes order{static_cast<int64_t>(op.getSampleAxis()), axis};
  for (int64_t other : axisRange(0, cache.rank()))
    if (!llvm::is_contained(order, other))
      order.push_back(other);
  Dim room = cache.size(axis), count = fresh.size(axis);
  Shape shape{cache.size(order[0]), Tensor(op.getResult()).size(axis)};
  auto perSample = [&](Tensor x) {
    return b.broadcast(b.alongAxis(x, 0, 2), shape);
  };
  auto uniform = [&](const Dim &value) {
    return b.broadcast(b.scalar(value, b.int64Type()), shape);
  };
  Tensor rows = b.broadcast(b.iota(shape[1]), shape),
         starts = perSample(op.getStarts()), blank = uniform(room + count);
  if (op.getDrops())
    rows = b.create<AddOp>(rows, perSample(op.getDrops()));
  Tensor kept =
      b.create<SelectOp>(b.create<LessOp>(rows, uniform(room)), rows, blank);
  Tensor added = b.create<MinOp>(
      b.create<AddOp>(b.create<SubOp>(rows, starts), uniform(room)), blank);
  rows = b.create<SelectOp>(b.create<LessOp>(rows, starts), kept, added);
  Tensor gathered =
      b.create<GatherOp>(b.transpose(b.pad(all, axis, 0, 1), order),
                         ValueRange{perSample(b.iota(shape[0])), rows}, 0);
  return b.transpose(gathered, invertPermutationVector(order));
}

template <typename Op>
static void replaceByExpansion(Op op) {
  OpBuilder builder(op);
  TensorBuilder b(builder, op.getLoc());
  op.getResult().replaceAllUsesWith(
      b.cast(expand(b, op), op.getType().getElementType()));
  op.erase();
}

/// Many short rows are quicker side by side, in the lanes of a vector.
static bool hasLongRows(Tensor x, ArrayRef<int64_t> axes) {
  Shape shape = x.shape();
  return areTrailing(axes, x.rank()) &&
         (product(ArrayRef(shape).take_back(axes.size())).bounds().high >
              tuning::maxShortRow ||
          product(ArrayRef(shape).drop_back(axes.size())).bounds().high <
              tuning::plentyOfRows);
}

namespace {
struct ExpandComposites : impl::ExpandCompositesBase<ExpandComposites> {
  using Base::Base;

  void runOnModel(Block &body) override {
    bool hasChanged = false;
    auto expandIf = [&](bool isWanted, auto composite) {
      if (isWanted)
        replaceByExpansion(composite);
      hasChanged |= isWanted;
    };
    for (Operation *op : allOps(body))
      TypeSwitch<Operation *>(op)
          .Case<SoftmaxOp, NormalizeOp>([&](auto composite) {
            expandIf(
                all || !hasLongRows(composite.getInput(), composite.getAxes()),
                composite);
          })
          .Case<AppendOp, AttentionOp, PartialAttentionOp, BlockMatMulOp>(
              [&](auto composite) { expandIf(all, composite); });
    if (!hasChanged)
      markAllAnalysesPreserved();
  }
};
} // namespace

} // namespace oc
