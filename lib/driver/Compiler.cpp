// The C++ interface.

#include "lib/driver/Compilation.h"

namespace onnx_compile {

void compile(const std::filesystem::path &model,
             const std::filesystem::path &library,
             const CompileOptions &options) {
  oc::Compilation(model, options).writeLibrary(library.native());
}

Model jit(const std::filesystem::path &model, const CompileOptions &options) {
  return oc::Compilation(model, options).jit();
}

} // namespace onnx_compile
