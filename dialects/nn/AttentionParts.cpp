#include "dialects/nn/AttentionParts.h"

#include "dialects/symbolic/Indexing.h"

namespace oc::nn {

Tensor attendInParts(TensorBuilder &b, const AttentionOperands &operands,
                     const Dim &span) {
  const auto &[query, key, value, firsts, ends, bias, scale, cap] = operands;
  Dim parts = max(isLess(query.size(-2), fewQueries + 1) *
                      ceilDiv(span, keysPerPart(query.size(-1))),
                  1);
  Shape shape = join(firsts.shape(), {parts, value.size(-1) + 2});
  return b.create<PartialAttentionOp>(tensorType(shape, query.elementType()),
                                      query, key, value, firsts, ends, bias,
                                      APFloat(scale), APFloat(cap));
}

JoinedParts joinParts(TensorBuilder &b, Tensor parts, Tensor sinks) {
  int64_t last = parts.rank() - 1, axis = last - 1;
  Dim size = parts.size(last) - 2;
  Tensor sums = b.slice(parts, last, 0, size),
         totals = b.slice(parts, last, size, 1),
         peaks = b.slice(parts, last, size + 1, 1),
         peak = b.reduce(Reduction::Max, peaks, axis);
  if (sinks) {
    sinks = b.reshape(sinks, peak.shape());
    peak = b.create<MaxOp>(peak, sinks);
  }
  auto weightOf = [&](Tensor scores) {
    return b.create<ExpOp>(
        b.create<SubOp>(scores, b.broadcast(peak, scores.shape())));
  };
  Tensor weights = weightOf(peaks);
  auto weighted = [&](Tensor x) {
    return b.reduce(Reduction::Sum,
                    b.create<MulOp>(x, b.broadcast(weights, x.shape())), axis);
  };
  Tensor total = weighted(totals);
  if (sinks)
    total = b.create<AddOp>(total, weightOf(sinks));
  sums = weighted(sums);
  auto joined = [&](Tensor x) {
    Shape shape = x.shape();
    shape.erase(shape.begin() + axis);
    return b.reshape(x, shape);
  };
  return {joined(b.create<DivOp>(sums, b.broadcast(total, sums.shape()))),
          joined(peak), joined(total)};
}

double lowestPeak(Type element) {
  return APFloat::getLargest(cast<FloatType>(element).getFloatSemantics(),
                             /*Negative=*/true)
      .convertToDouble();
}

} // namespace oc::nn
