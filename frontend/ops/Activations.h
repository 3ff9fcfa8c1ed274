// The activation functions that other operators name in their attributes.

#pragma once

#include "frontend/graph/Node.h"

namespace oc::frontend {

struct Activation {
  /// Refuses a name that is unknown. Its case does not matter.
  static const Activation &named(StringRef name);

  StringRef name;
  /// How many of alpha and beta it takes.
  int parameters;
  std::array<float, 2> defaults;
  Tensor (*apply)(GraphBuilder &, Tensor x, double alpha, double beta);
};

/// For an operator that has the name of an `Activation`.
void convertActivation(Node &node, GraphBuilder &b);

/// GELU by way of tanh.
Tensor approximateGelu(GraphBuilder &b, Tensor x);

} // namespace oc::frontend
