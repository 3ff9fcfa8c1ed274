// Attention as `nn.partial_attention` and the ops that join its parts. Threads
// can then share the keys of a few queries, with the same bits at any count.

#pragma once

#include "dialects/nn/TensorBuilder.h"

namespace oc::nn {

/// Up to this many queries, packing the keys would cost more than it saves.
/// More of them give the threads enough tasks, so their keys are one part.
constexpr int64_t fewQueries = 32;
/// The most keys of that size in a part. They are long enough in memory for a
/// core to reach its bandwidth.
inline Dim keysPerPart(const Dim &size) {
  constexpr int64_t elements = 64 << 10, typicalSize = 64;
  return elements /
         std::clamp(size.estimate(typicalSize), typicalSize, elements);
}

/// Those of `nn.partial_attention`. Only `bias` may be null.
struct AttentionOperands {
  Tensor query, key, value, firsts, ends, bias;
  double scale = 1, cap = 0;
};

/// `span` is about how many keys the queries of one matrix see together. It
/// decides only the number of parts.
Tensor attendInParts(TensorBuilder &b, const AttentionOperands &operands,
                     const Dim &span);

struct JoinedParts {
  /// `[batch..., m, e]`. It is NaN for a query that sees no key.
  Tensor output;
  /// `[batch..., m, 1]`: each query's peak and its sum of weights.
  Tensor peak, total;
};

/// `sinks`, if any, is `[batch..., m]`: the score of one more key, whose value
/// is zero.
JoinedParts joinParts(TensorBuilder &b, Tensor parts, Tensor sinks = {});

/// The peak of a part that has no key.
double lowestPeak(Type element);

} // namespace oc::nn
