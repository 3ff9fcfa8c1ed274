// Imports one graph: the model's own, a body of control flow or a function.

#pragma once

#include "frontend/Functions.h"

namespace oc::frontend {

class Findings;
class ModelFile;

/// What all scopes of a model share.
struct Import {
  const ModelFile &file;
  Builder &builder;
  /// Where constants go.
  Block &body;
  /// Scopes that are open, and how many more nodes may be converted.
  int64_t depth = 0, budget = 0;
  /// If set, the refusals of the main graph's nodes go here.
  Findings *findings = nullptr;
};

class Scope {
public:
  /// Builds what follows a node from its outputs. Where the sides of an If
  /// differ in rank, that happens once inside each.
  using Continuation = function_ref<Data(Data)>;
  static Data stop(Data outputs) { return outputs; }

  /// The graph may read the values of `outer`. With `isHidden`, its ops are
  /// blamed on the node that is being converted.
  Scope(Import &import, const onnx::GraphProto &graph, Opsets opsets,
        Scope *outer = nullptr, bool isHidden = false);
  ~Scope() { --import.depth; }
  Scope(const Scope &) = delete;

  void define(StringRef name, Datum value) { values[name] = std::move(value); }
  Data run(Continuation finish = stop) { return runFrom(0, finish); }
  /// Runs a graph that is an attribute of one of this scope's nodes.
  Data call(const onnx::GraphProto &body, ArrayRef<Datum> arguments,
            Continuation finish = stop);
  /// Runs the function by which ONNX defines a node's operator.
  Data expand(const onnx::NodeProto &node, ArrayRef<Datum> inputs);

  Import &import;

private:
  Datum lookUp(StringRef name);
  Data runFrom(size_t position, Continuation finish);
  Data convertOrNote(const onnx::NodeProto &node);
  Data convert(const onnx::NodeProto &node, Continuation finish);
  Data dispatch(const onnx::NodeProto &node, Continuation finish);
  Data callFunction(const onnx::FunctionProto &function,
                    const onnx::NodeProto &node, ArrayRef<Datum> inputs,
                    bool hides, Continuation finish);

  const onnx::GraphProto &graph;
  Opsets opsets;
  Scope *outer;
  bool isHidden;
  SmallVector<const onnx::NodeProto *> nodes;
  llvm::StringMap<
      std::variant<const onnx::TensorProto *, const onnx::SparseTensorProto *>>
      initializers;
  llvm::StringMap<Datum> values;
};

} // namespace oc::frontend
