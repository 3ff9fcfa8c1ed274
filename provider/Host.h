// The ONNX Runtime that has loaded the plugin.

#pragma once

#include "onnx_compile/session.h"

#include <onnxruntime_cxx_api.h>

#include <array>

namespace oc::provider {

using onnx_compile::Error;

constexpr const char *providerName = "OnnxCompileExecutionProvider";

/// The oldest version of the host's interface that has plugins.
constexpr uint32_t pluginApiVersion = 23;

/// The major, minor and patch number of a release.
using Version = std::array<uint32_t, 3>;

/// It is set before any other call arrives.
inline Version hostVersion{};

/// The first release in which something works.
namespace since {
constexpr Version plugins{1, pluginApiVersion};
/// Our nodes can stand beside the host's, without a copy between devices.
constexpr Version mixedGraphs{1, 23, 1};
/// A scalar can be told from a tensor of unknown rank.
constexpr Version unknownRanks{1, 24};
/// Fused nodes in different graphs get different names.
constexpr Version severalGraphs{1, 25};
/// A fused node is given the values that only the graphs in it read.
constexpr Version captures{1, 27};
} // namespace since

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
