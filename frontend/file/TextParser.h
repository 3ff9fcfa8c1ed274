// Reads a model in ONNX's text syntax. libonnx has a parser too, but it knows
// only the types and the syntax of its own release.

#pragma once

#include "dialects/Namespaces.h"

#include "llvm/ADT/StringRef.h"

namespace onnx {
class ModelProto;
} // namespace onnx

namespace oc::frontend {

/// Refuses a text that is not valid, with the place where that shows.
void parseModelText(StringRef text, onnx::ModelProto &model);

} // namespace oc::frontend
