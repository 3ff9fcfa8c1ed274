// Turns a call of a function, the model's own or one that defines a standard
// operator, into a graph.

#pragma once

#include "frontend/builder/OnnxValue.h"

#include "onnx/onnx_pb.h"
#include "llvm/ADT/StringMap.h"

namespace oc::frontend {

/// "" for the default domain, which has two names.
inline StringRef domainName(StringRef domain) {
  return domain == "ai.onnx" ? "" : domain;
}

/// The version of each domain.
using Opsets = llvm::StringMap<int64_t>;

/// `outer` with the versions that a model or a function imports.
Opsets readOpsets(
    const google::protobuf::RepeatedPtrField<onnx::OperatorSetIdProto> &imports,
    Opsets outer = {});

/// The model's own function that `call` names, or null.
const onnx::FunctionProto *findFunction(const onnx::ModelProto &model,
                                        const onnx::NodeProto &call);

/// The function by which ONNX defines the operator of `call`, for these inputs.
onnx::FunctionProto defineOperator(const onnx::NodeProto &call, int64_t opset,
                                   ArrayRef<OnnxValue> inputs);

/// The function's body, with the attributes of `call` in place.
onnx::GraphProto instantiate(const onnx::FunctionProto &function,
                             const onnx::NodeProto &call);

} // namespace oc::frontend
