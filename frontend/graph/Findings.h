// Lets an import go on after a refusal, so that it finds all that is in the
// way.

#pragma once

#include "frontend/builder/OnnxValue.h"

#include "llvm/ADT/StringMap.h"

namespace onnx {
class GraphProto;
class ValueInfoProto;
} // namespace onnx

namespace oc::frontend {

/// A node cannot be converted, for a reason that has been reported.
struct Blocked : std::exception {};

class Findings {
public:
  explicit Findings(const onnx::GraphProto &graph);

  /// A tensor of the type that the model declares for `name`, if it does. It
  /// stands in for an output of a node that was refused.
  OnnxValue standIn(GraphBuilder &b, StringRef name) const;

  std::vector<std::string> problems;
  /// The nodes that read a value of which nothing is known.
  int64_t unchecked = 0;

private:
  llvm::StringMap<const onnx::ValueInfoProto *> declared;
};

} // namespace oc::frontend
