// What a model's file says about it: its inputs, outputs and metadata.

#pragma once

#include "llvm/Support/JSON.h"

namespace onnx {
class ModelProto;
} // namespace onnx

namespace oc::frontend {

/// `OcModel.metadata` lists the keys.
std::vector<std::pair<std::string, std::string>>
listMetadata(const onnx::ModelProto &model);

/// What `--list-inputs` prints.
llvm::json::Object describeDeclarations(const onnx::ModelProto &model);

} // namespace oc::frontend
