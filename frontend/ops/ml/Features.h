// The inputs and the attributes of `ai.onnx.ml`, whose operators take rows of
// features and keep their parameters in lists.

#pragma once

#include "frontend/graph/Node.h"

namespace oc::frontend {

/// An input that must be of integers or floats.
Tensor numericInput(Node &node, size_t number = 0);

/// `x` as `[rows, features]`. A vector is one row.
Tensor asRows(GraphBuilder &b, Tensor x);

/// The first input in `f32`, which must be rows of so many features.
Tensor featureRows(Node &node, GraphBuilder &b, const Dim &features);

/// A constant vector of any length.
Tensor constantVector(GraphBuilder &b, StringRef bytes, Type elementType);
Tensor constantVector(GraphBuilder &b, ArrayRef<StringRef> elements);
Tensor constantVector(GraphBuilder &b, ArrayRef<float> elements);
Tensor constantVector(GraphBuilder &b, ArrayRef<int32_t> elements);
Tensor constantVector(GraphBuilder &b, ArrayRef<int64_t> elements);

/// An attribute that must have `length` floats, as a vector.
Tensor constantList(Node &node, GraphBuilder &b, StringRef attribute,
                    int64_t length);
/// One that must have `rows` rows of equal length, as a matrix.
Tensor constantRows(Node &node, GraphBuilder &b, StringRef attribute,
                    int64_t rows);

/// The one of `attributes` that the node has. An empty list counts as absent,
/// unless there is nothing else.
StringRef whichAttribute(Node &node, ArrayRef<StringRef> attributes);

/// A constant vector that is not empty, from the one of two attributes that the
/// node has.
Tensor keyList(Node &node, GraphBuilder &b, StringRef strings,
               StringRef integers);

} // namespace oc::frontend
