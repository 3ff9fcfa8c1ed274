// The ONNX Runtime that has loaded the plugin.

#pragma once

#include "onnx_compile/session.h"

#include <onnxruntime_cxx_api.h>

namespace oc::provider {

using onnx_compile::Error;

constexpr const char *providerName = "OnnxCompileExecutionProvider";

/// The minor versions of ONNX Runtime from which something can be relied on.
enum Since : uint8_t {
  SincePlugins = 23,
  /// A scalar can be told from a tensor of unknown rank.
  SinceUnknownRanks = 24,
  /// A fused node is given the values that only the graphs in it read.
  SinceCaptures = 32
};

/// The host's minor version. It is set before any other call arrives.
inline uint32_t hostVersion = 0;

/// Runs the body of a function that the host calls, which must not throw.
template <typename Body>
OrtStatus *toStatus(Body &&body) noexcept {
  const OrtApi &api = Ort::GetApi();
  try {
    body();
    return nullptr;
  } catch (const Ort::Exception &error) {
    return api.CreateStatus(error.GetOrtErrorCode(), error.what());
  } catch (const onnx_compile::RunError &error) {
    bool blamesInputs =
        error.status == OC_INVALID_ARGUMENT || error.status == OC_MODEL_ERROR;
    return api.CreateStatus(blamesInputs ? ORT_INVALID_ARGUMENT : ORT_FAIL,
                            error.what());
  } catch (const std::exception &error) {
    return api.CreateStatus(ORT_FAIL, error.what());
  }
}

} // namespace oc::provider
