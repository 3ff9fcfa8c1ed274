// A tensor whose rank only a call shows. The dialect has no such type, so it is
// its elements and a shape for each rank that it may have.

#pragma once

#include "frontend/builder/GraphBuilder.h"

namespace oc::frontend {

struct VaryingTensor {
  struct Case {
    /// 1 for one case in each call, and 0 for the others.
    Dim holds;
    Shape shape;
  };

  explicit VaryingTensor(Tensor elements, ArrayRef<Case> cases)
      : elements(elements), cases(cases) {}
  explicit VaryingTensor(Tensor x) : VaryingTensor(x, Case{1, x.shape()}) {}

  Shape conditions() const;
  /// Null if it never has that rank.
  const Case *find(size_t rank) const;
  /// Adds the ranks that only `other` has, as cases that never hold. Returns
  /// true if there are any.
  bool addRanksOf(const VaryingTensor &other);

  Dim rank() const;
  /// The tensor with sizes of 1 in front, up to the greatest rank.
  Tensor padded(GraphBuilder &b) const;

  /// Under any shape.
  Tensor elements;
  /// From the greatest rank down, since that is the usual one.
  SmallVector<Case, 0> cases;
};

/// Of `conditions`, of which each call meets one, the numbers of those that may
/// hold here. There is at least one.
SmallVector<size_t> findOpenCases(const GraphBuilder &b,
                                  ArrayRef<Dim> conditions);

/// `x` without its axes of size 1.
VaryingTensor squeezeAll(GraphBuilder &b, Tensor x);

/// A converter can go on only where one of `conditions` is known, of which each
/// call meets one. The importer then converts the node for each.
struct NeedsCases : std::exception {
  explicit NeedsCases(Shape conditions) : conditions(std::move(conditions)) {}
  Shape conditions;
};

/// The value of an input's `size`, which is required to be at most `limit`. If
/// it is not known here, the node is converted once for each value.
int64_t fixSize(GraphBuilder &b, const Dim &size, int64_t limit);

} // namespace oc::frontend
