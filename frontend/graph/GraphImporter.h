// Imports one graph: the model's own, a body of control flow or a function.

#pragma once

#include "frontend/graph/Functions.h"
#include "frontend/graph/Paths.h"

namespace oc::frontend {

class Findings;
class ModelFile;
class OperatorDeclarations;
class Namesakes;

/// What all scopes of a model share.
struct Import {
  const ModelFile &file;
  const OperatorDeclarations &supplied;
  GraphBuilder &builder;
  Namesakes &namesakes;
  /// Where constants go.
  Block &body;
  /// Scopes that are open, and how many more nodes may be converted.
  int64_t depth = 0, budget = 0;
  /// If set, the refusals of the main graph's nodes go here.
  Findings *findings = nullptr;
};

class GraphImporter {
public:
  /// The graph may read the values of `outer`. With `isHidden`, its ops are
  /// blamed on the node that is being converted.
  GraphImporter(Import &import, const onnx::GraphProto &graph, Opsets opsets,
                GraphImporter *outer = nullptr, bool isHidden = false);
  ~GraphImporter() { --import.depth; }
  GraphImporter(const GraphImporter &) = delete;

  void define(StringRef name, OnnxValue value) {
    values[name] = std::move(value);
  }
  OnnxValue lookUp(StringRef name);
  OnnxValues run();
  /// Runs a graph that is an attribute of one of this scope's nodes.
  OnnxValues call(const onnx::GraphProto &body, ArrayRef<OnnxValue> arguments);
  /// Runs the function by which ONNX defines a node's operator.
  OnnxValues expand(const onnx::NodeProto &node, ArrayRef<OnnxValue> inputs);

  Import &import;

private:
  OnnxValue find(StringRef name);
  void addOrNote(const onnx::NodeProto &node);
  void add(const onnx::NodeProto &node);
  void joinPaths();
  void retire(size_t position);
  OnnxValues convertInCases(const onnx::NodeProto &node, int64_t combinations);
  OnnxValues convert(const onnx::NodeProto &node);
  OnnxValues dispatch(const onnx::NodeProto &node);
  OnnxValues callFunction(const onnx::FunctionProto &function,
                          const onnx::NodeProto &node,
                          ArrayRef<OnnxValue> inputs, bool hides);

  const onnx::GraphProto &graph;
  Opsets opsets;
  GraphImporter *outer;
  bool isHidden;
  SmallVector<const onnx::NodeProto *> nodes;
  llvm::StringMap<
      std::variant<const onnx::TensorProto *, const onnx::SparseTensorProto *>>
      initializers;
  llvm::StringMap<OnnxValue> values;
  /// Set while some nodes are converted for each of several cases.
  std::optional<Paths> paths;
  /// For each name, the position of the last node that reads it.
  llvm::StringMap<size_t> lastReads;
};

} // namespace oc::frontend
