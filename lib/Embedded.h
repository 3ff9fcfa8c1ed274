// Files that the compiler carries inside itself.

#pragma once

#include <string_view>

namespace oc {

/// The relocatable object of `runtime/`.
std::string_view runtimeObject();
/// The text of `onnx_compile/model.h`.
std::string_view modelHeader();

} // namespace oc
