// The types of a model's inputs, with a symbol for each dynamic size.

#pragma once

#include "frontend/Importer.h"

namespace onnx {
class GraphProto;
} // namespace onnx

namespace oc::frontend {

struct Input {
  std::string name;
  RankedTensorType type;
};

/// The inputs that a caller supplies: those that are not also initializers.
SmallVector<Input> readInputs(const onnx::GraphProto &graph,
                              const ImportOptions &options,
                              MLIRContext &context);

} // namespace oc::frontend
