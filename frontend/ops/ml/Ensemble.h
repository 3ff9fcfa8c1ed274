// Decision trees as all three tree operators describe them.

#pragma once

#include "frontend/builder/GraphBuilder.h"

namespace oc::frontend {

struct Ensemble {
  /// The values are those of TreeEnsemble's `nodes_modes`.
  enum class Mode : uint8_t {
    LessEqual,
    Less,
    GreaterEqual,
    Greater,
    Equal,
    NotEqual,
    Member
  };
  struct Branch {
    Mode mode;
    bool missingIsTrue;
    int64_t feature;
    /// The threshold, or the members. They are kept by the converter.
    ArrayRef<double> operands;
    /// For false and for true: a branch, or `nn::Forest::flip` of a leaf.
    std::array<int32_t, 2> children;
  };
  struct Vote {
    int32_t leaf;
    int64_t target;
    double weight;
  };

  /// As `Branch::children`.
  std::vector<int32_t> roots;
  std::vector<Branch> branches;
  std::vector<Vote> votes;
  int64_t leaves = 0, targets = 0;
  /// What the model calls a branch, for messages.
  std::function<std::string(int32_t)> describe;
};

/// Combines the votes that each row of the matrix `x` gets, as numbers of the
/// type `element`. A target without any has 0. The children must exist, and the
/// rest is checked here.
Tensor combineVotes(GraphBuilder &b, const Ensemble &ensemble, Tensor x,
                    nn::Reduction kind, Type element);

} // namespace oc::frontend
