// Imports one graph: the model's own, a body of control flow or a function.

#pragma once

#include "frontend/graph/Functions.h"

namespace oc::frontend {

class Findings;
class ModelFile;
class OperatorDeclarations;

/// What all scopes of a model share.
struct Import {
  const ModelFile &file;
  const OperatorDeclarations &supplied;
  GraphBuilder &builder;
  /// Where constants go.
  Block &body;
  /// Scopes that are open, and how many more nodes may be converted.
  int64_t depth = 0, budget = 0;
  /// If set, the refusals of the main graph's nodes go here.
  Findings *findings = nullptr;
};

class GraphImporter {
public:
  /// Builds what follows a node from its outputs. Where the sides of an If
  /// differ in rank, that happens once inside each.
  using Continuation = function_ref<OnnxValues(OnnxValues)>;
  static OnnxValues stop(OnnxValues outputs) { return outputs; }

  /// The graph may read the values of `outer`. With `isHidden`, its ops are
  /// blamed on the node that is being converted.
  GraphImporter(Import &import, const onnx::GraphProto &graph, Opsets opsets,
                GraphImporter *outer = nullptr, bool isHidden = false);
  ~GraphImporter() { --import.depth; }
  GraphImporter(const GraphImporter &) = delete;

  void define(StringRef name, OnnxValue value) {
    values[name] = std::move(value);
  }
  OnnxValues run(Continuation finish = stop) { return runFrom(0, finish); }
  /// Runs a graph that is an attribute of one of this scope's nodes.
  OnnxValues call(const onnx::GraphProto &body, ArrayRef<OnnxValue> arguments,
                  Continuation finish = stop);
  /// Runs the function by which ONNX defines a node's operator.
  OnnxValues expand(const onnx::NodeProto &node, ArrayRef<OnnxValue> inputs);

  Import &import;

private:
  OnnxValue lookUp(StringRef name);
  OnnxValues runFrom(size_t position, Continuation finish);
  OnnxValues convertOrNote(const onnx::NodeProto &node);
  OnnxValues convert(const onnx::NodeProto &node, Continuation finish);
  OnnxValues dispatch(const onnx::NodeProto &node, Continuation finish);
  OnnxValues callFunction(const onnx::FunctionProto &function,
                          const onnx::NodeProto &node,
                          ArrayRef<OnnxValue> inputs, bool hides,
                          Continuation finish);

  const onnx::GraphProto &graph;
  Opsets opsets;
  GraphImporter *outer;
  bool isHidden;
  SmallVector<const onnx::NodeProto *> nodes;
  llvm::StringMap<
      std::variant<const onnx::TensorProto *, const onnx::SparseTensorProto *>>
      initializers;
  llvm::StringMap<OnnxValue> values;
};

} // namespace oc::frontend
