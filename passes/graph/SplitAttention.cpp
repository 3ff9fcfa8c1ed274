// Prepares attention on a cache, or on another sequence, for calls with few
// queries. Threads then share the keys, and heads that repeat the same keys and
// values read them once.
//
// Requires: attention is recognized.
// Ensures:  results change by rounding only.
// Skips:    attention of a sequence on itself, and queries that are never few
//           or whose keys are.

#include "dialects/nn/AttentionParts.h"
#include "dialects/nn/Constants.h"
#include "dialects/nn/Queries.h"
#include "passes/Passes.h"
#include "passes/graph/Repetition.h"
#include "passes/target/Tuning.h"

#include <numeric>

namespace oc {

#define GEN_PASS_DEF_SPLITATTENTION
#include "passes/Passes.h.inc"

using namespace nn;

static bool paysToSplit(AttentionOp op) {
  Tensor query = op.getQuery();
  Dim queries = query.size(-2), keys = Tensor(op.getKey()).size(-1);
  return queries != keys &&
         query.elementType() == computeType(query.elementType()) &&
         queries.bounds().low <= fewQueries &&
         (queries.bounds().high <= fewQueries ||
          keys.bounds().high > tuning::typicalLength);
}

/// Keys that are only stored can be read where they lie.
static void moveFactorToScale(AttentionOperands &operands) {
  auto scaled = operands.key.getDefiningOp<MulOp>();
  if (std::optional<double> factor =
          scaled ? matchUniform(scaled.getRhs()) : std::nullopt;
      factor && std::abs(*factor) <= 1 && std::abs(*factor) > 0x1p-16) {
    operands.key = scaled.getLhs();
    operands.scale *= *factor;
  }
}

/// Makes the queries of the heads that share keys the rows of one matrix.
static void mergeHeads(TensorBuilder &b, AttentionOperands &operands) {
  int64_t axis = operands.query.rank() - 3;
  std::optional<int64_t> heads =
      axis < 0 ? std::nullopt : operands.query.size(axis).asConstant();
  if (!heads)
    return;
  int64_t sharing =
      std::gcd(*heads, std::gcd(findRunLength(operands.key, axis),
                                findRunLength(operands.value, axis)));
  if (sharing == 1)
    return;
  for (Tensor *x : {&operands.key, &operands.value})
    *x = b.slice(*x, axis, 0, *heads / sharing, sharing);
  for (Tensor *x : {&operands.query, &operands.bias}) {
    if (!*x)
      continue;
    Shape shape = x->shape();
    shape[axis] = *heads / sharing;
    shape[axis + 1] *= sharing;
    *x = b.reshape(*x, shape);
  }
}

static void split(AttentionOp op) {
  OpBuilder builder(op);
  TensorBuilder b(builder, op.getLoc());
  AttentionOperands operands{.query = op.getQuery(),
                             .key = op.getKey(),
                             .value = op.getValue(),
                             .bias = op.getBias(),
                             .scale = op.getScale().convertToDouble()};
  moveFactorToScale(operands);
  mergeHeads(b, operands);
  Shape rows(ArrayRef(operands.query.shape()).drop_back());
  Dim keys = operands.key.size(-1);
  operands.firsts = b.full(rows, b.int64Type(), 0);
  operands.ends = b.broadcast(b.scalar(keys, b.int64Type()), rows);
  auto [output, peak, total] = joinParts(b, attendInParts(b, operands, keys));

  // A sum over no keys is zero.
  Tensor counts = op.getZeroNans()
                      ? b.create<LessOp>(b.fullLike(total, 0), total)
                      : b.integers(isLess(0, keys), {}, b.boolType());
  output = b.create<SelectOp>(b.broadcast(counts, output.shape()), output,
                              b.fullLike(output, 0));
  op.getResult().replaceAllUsesWith(b.reshape(output, shapeOf(op.getType())));
}

namespace {
struct SplitAttention : impl::SplitAttentionBase<SplitAttention> {
  bool hasWork() override { return hasAny<AttentionOp>(); }

  void runOnModel(Block &body) override {
    for (Operation *op : allOps(body))
      if (auto attention = dyn_cast<AttentionOp>(op);
          attention && paysToSplit(attention))
        split(attention);
    eraseDeadOps(body);
  }
};
} // namespace

} // namespace oc
