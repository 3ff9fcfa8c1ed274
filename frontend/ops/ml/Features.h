// The inputs and the attributes of `ai.onnx.ml`, whose operators take rows of
// features and keep their parameters in lists.

#pragma once

#include "frontend/graph/Node.h"

namespace oc::frontend {

/// An input that must be of integers or floats.
Tensor numericInput(Node &node, size_t number = 0);

/// `x` as `[rows, features]`. A vector is one row.
Tensor asRows(GraphBuilder &b, Tensor x);

/// A constant vector of any length.
Tensor constantVector(GraphBuilder &b, ArrayRef<float> elements);
Tensor constantVector(GraphBuilder &b, ArrayRef<int32_t> elements);
Tensor constantVector(GraphBuilder &b, ArrayRef<int64_t> elements);

/// The one of `attributes` that the node has. An empty list counts as absent,
/// unless there is nothing else.
StringRef whichAttribute(Node &node, ArrayRef<StringRef> attributes);

} // namespace oc::frontend
