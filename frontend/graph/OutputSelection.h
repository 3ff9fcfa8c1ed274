// Ends a graph at tensors that the user names.

#pragma once

#include "dialects/Namespaces.h"

#include "llvm/ADT/ArrayRef.h"

namespace onnx {
class GraphProto;
} // namespace onnx

namespace oc::frontend {

/// Makes `outputs` those of the graph, and removes the nodes and inputs that
/// they do not need. An entry that is no tensor's name is a list, with commas.
void cutGraph(onnx::GraphProto &graph, ArrayRef<std::string> outputs);

} // namespace oc::frontend
