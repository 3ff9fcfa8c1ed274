// The pairs of an output and an input that `--state` makes a context keep.

#pragma once

#include "dialects/Namespaces.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace onnx {
class GraphProto;
} // namespace onnx

namespace oc::frontend {

/// Moves the pairs that `patterns` name to the ends of the graph's inputs and
/// outputs, in one order, and returns their number. A pattern is
/// `OUTPUT=INPUT`, where each `*` of the input repeats what that of the output
/// has matched. An
/// output that several patterns match needs the input of only one.
int selectStates(onnx::GraphProto &graph, ArrayRef<std::string> patterns);

/// Gives the last `count` arguments of the graph's function their `nn::State`.
void markStates(func::FuncOp model, const onnx::GraphProto &graph, int count);

} // namespace oc::frontend
