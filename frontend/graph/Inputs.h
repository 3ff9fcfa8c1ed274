// The types of a model's inputs, with a symbol for each dynamic size.

#pragma once

#include "frontend/Importer.h"
#include "frontend/graph/Namesakes.h"

namespace onnx {
class GraphProto;
class ValueInfoProto;
} // namespace onnx

namespace oc::frontend {

struct Input {
  std::string name;
  /// Says only what kind of value it is.
  OnnxValue kind;
  /// The types of the tensors that stand for it.
  SmallVector<Type, 2> types;
  /// It is optional, and an initializer stands in where a call leaves it out.
  bool hasDefault = false;
  /// If the input is refused, why. It then has no types.
  std::string problem;
};

/// The name that the file gives to an axis of a tensor, or "".
std::string declaredSizeName(const onnx::ValueInfoProto &input, int axis);

/// The inputs that a caller supplies: those that are not also initializers, and
/// those that are to be overridden.
SmallVector<Input, 0> readInputs(const onnx::GraphProto &graph,
                                 const ImportOptions &options,
                                 Namesakes &namesakes, MLIRContext &context);

} // namespace oc::frontend
