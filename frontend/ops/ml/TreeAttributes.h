// What the converters of the three tree operators share.

#pragma once

#include "frontend/graph/Node.h"
#include "frontend/ops/ml/Ensemble.h"

namespace oc::frontend {

/// A list of floats, or a tensor, as an attribute gives it.
struct Numbers {
  std::vector<double> values;
  bool areDoubles = false;
};
Numbers readTensorAttribute(Node &node, const std::string &attribute);

/// Attributes that have an element for each of the same things.
class Columns {
public:
  /// The attribute `first` decides how many those are.
  Columns(Node &node, const std::string &first);

  void requireSize(StringRef attribute, size_t given) const;
  Axes integers(const std::string &attribute, bool isOptional = false) const;

  Node &node;
  std::string first;
  size_t size;
};

/// The input as a matrix of f32 or f64. A vector is one row.
Tensor readFeatureRows(Node &node, GraphBuilder &b, bool hasDoubles);

/// In the order in which TreeEnsemble numbers them.
enum class Aggregate : uint8_t { Average, Sum, Min, Max };
Tensor aggregateVotes(GraphBuilder &b, const Ensemble &ensemble, Tensor x,
                      Aggregate aggregate, Type element);

} // namespace oc::frontend
