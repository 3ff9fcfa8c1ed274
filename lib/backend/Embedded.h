// Files that the compiler carries inside itself.

#pragma once

#include <string_view>

namespace oc {

/// The relocatable object of `runtime/`, for x86-64 or else AArch64.
std::string_view runtimeObject(bool isX86);
/// The same for `runtime/text`, which only a model with strings needs.
std::string_view textRuntimeObject(bool isX86);
/// The text of `onnx_compile/model.h`.
std::string_view modelHeader();

} // namespace oc
