// What the standard LinearAttention and CausalConvWithState share with ONNX
// Runtime's forms of them.

#pragma once

#include "frontend/ops/LinearRecurrence.h"

namespace oc::frontend {

/// The inputs of LinearAttention, for states of as many `heads` as the values
/// have. Those are a multiple of `keyHeads`, and a multiple or a divisor of
/// `queryHeads`.
LinearTokens readLinearTokens(Node &node, GraphBuilder &b, int64_t queryHeads,
                              int64_t keyHeads, int64_t heads);
/// Its past or zeros, with the axes `outer` before those of a state.
Tensor readLinearPast(Node &node, GraphBuilder &b, const LinearTokens &tokens,
                      ArrayRef<Dim> outer = {});
/// Scales the output of `LinearResults`, and merges its heads.
void setLinearOutput(Node &node, GraphBuilder &b, Tensor y, const Dim &depth);

/// Puts `x` after `past`. Both are `[batch, channels, positions]`.
Tensor joinPositions(GraphBuilder &b, Tensor past, Tensor x);

/// A filter for each channel, which reads a position and some before it.
struct CausalFilter {
  CausalFilter(Node &node, GraphBuilder &b, size_t biasInput);

  /// The results for the last `count` positions of `[batch, channels, length]`.
  Tensor apply(GraphBuilder &b, Tensor x, const Dim &count) const;

  /// `[channels, 1, taps]`, and `[channels, 1]` or null.
  Tensor weights, bias;
  int64_t dilation;
  bool isActivated;
  Dim channels, taps;
  /// How far back it reads.
  Dim history;
};

} // namespace oc::frontend
