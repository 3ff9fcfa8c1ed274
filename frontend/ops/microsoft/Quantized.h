// What ONNX Runtime's operators on quantized tensors share.

#pragma once

#include "frontend/graph/Node.h"

namespace oc::frontend {

/// The parameters broadcast onto `x`, and `zero` may be null.
Tensor dequantized(GraphBuilder &b, Tensor x, Tensor scale, Tensor zero);

/// The same with the one scale and zero point in the inputs of these numbers.
Tensor dequantizedWhole(Node &node, GraphBuilder &b, Tensor x,
                        size_t scaleInput, size_t zeroInput);

/// Outputs `y` as `type`, after adding the input `biasInput` if it is given.
void setBiased(Node &node, GraphBuilder &b, Tensor y, size_t biasInput,
               Type type);

} // namespace oc::frontend
