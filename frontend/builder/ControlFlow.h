// Branches and loops over ONNX's values, whose sizes may change on the way.

#pragma once

#include "frontend/builder/OnnxValue.h"

namespace oc::frontend {

/// The sides of a branch give tensors of different ranks. The importer then
/// tries again, with what follows the branch inside each side.
struct RanksDiffer : Refusal {
  using Refusal::Refusal;
};

/// Runs one side. A side that is refused becomes an error in the calls that
/// take it.
OnnxValues branch(GraphBuilder &b, const Dim &condition,
                  function_ref<OnnxValues()> ifTrue,
                  function_ref<OnnxValues()> ifFalse);

struct Iteration {
  /// Whether there is to be another one.
  Dim proceeds = 1;
  OnnxValues state;
  /// Tensors that are collected along a new first axis.
  Tensors collected;
};

/// Runs `body` while it proceeds, and at most `count` times. The result has the
/// last state, and all that was collected. `body` may be built several times.
Iteration loop(GraphBuilder &b, const std::optional<Dim> &count,
               const Iteration &start,
               function_ref<Iteration(Dim step, OnnxValues state)> body);

/// A loop on tensors alone. `body` returns the state and then what is to be
/// collected, and so does this function.
Tensors repeat(GraphBuilder &b, const Dim &count, ArrayRef<Tensor> state,
               function_ref<Tensors(Dim step, ArrayRef<Tensor> state)> body);

} // namespace oc::frontend
