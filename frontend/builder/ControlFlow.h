// Branches and loops over ONNX's values, whose sizes and ranks may change on
// the way.

#pragma once

#include "frontend/builder/OnnxValue.h"

namespace oc::frontend {

/// Paths of which each call takes one. They are built side by side, and until
/// they are joined, ops that go between them come before them all.
class Fork {
public:
  /// A path is known by the number of its condition.
  Fork(GraphBuilder &builder, ArrayRef<Dim> conditions);

  /// Adds to each path. One that is refused becomes an error in the calls that
  /// take it, unless all are.
  void forEach(function_ref<void(size_t)> build);
  /// Ends each path with `finish`, and gives the results of the one taken.
  OnnxValues join(function_ref<OnnxValues(size_t)> finish);

private:
  struct Path {
    size_t number;
    Dim condition;
    Block *block;
    OnnxValues results;
    std::string refusal;
  };
  OnnxValues joinPaths(ArrayRef<Path> paths);

  GraphBuilder &b;
  SmallVector<Path, 0> open, closed;
};

/// A fork with two paths.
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
