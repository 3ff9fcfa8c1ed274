// Converts a node whose operator the program supplies into an `nn.call`.

#pragma once

#include "frontend/graph/GraphImporter.h"
#include "frontend/graph/OperatorDeclarations.h"

namespace oc::frontend {

/// Gives the node's outputs. What `declaration` leaves open about them comes
/// from the types that the node's `graph` states.
OnnxValues callSupplied(Import &import, const OperatorDeclaration &declaration,
                        const onnx::GraphProto &graph,
                        const onnx::NodeProto &node, int64_t opset,
                        ArrayRef<OnnxValue> inputs);

} // namespace oc::frontend
