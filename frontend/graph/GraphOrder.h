// The order in which a graph's nodes can be converted.

#pragma once

#include "dialects/Namespaces.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringSet.h"

#include <string>

namespace onnx {
class GraphProto;
class NodeProto;
} // namespace onnx

namespace oc::frontend {

/// The node's name or, if it has none, that of its first output.
std::string nodeName(const onnx::NodeProto &node);

llvm::StringSet<> initializerNames(const onnx::GraphProto &graph);

/// The number of the node that defines each name, or a negative one for an
/// input or initializer.
llvm::StringMap<int> findProducers(const onnx::GraphProto &graph);

/// The node's inputs, and the names that its graphs take from outside.
SmallVector<StringRef> namesRead(const onnx::NodeProto &node);

/// Puts each node after those that it reads, and otherwise keeps the file's
/// order. Refuses cycles, names that are defined twice, and unless the graph
/// `isNested` in another, names that it does not define.
SmallVector<const onnx::NodeProto *> sortNodes(const onnx::GraphProto &graph,
                                               bool isNested);

} // namespace oc::frontend
