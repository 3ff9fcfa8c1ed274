#include "lib/backend/Embedded.h"

#define OC_EMBED(name, path)                                                   \
  asm(".pushsection .rodata\n"                                                 \
      ".balign 16\n" #name "Begin: .incbin \"" path "\"\n" #name "End:\n"      \
      ".popsection");                                                          \
  extern "C" __attribute__((visibility("hidden"))) const char name##Begin[],   \
      name##End[];                                                             \
  static llvm::StringRef name() {                                              \
    return {name##Begin, size_t(name##End - name##Begin)};                     \
  }

OC_EMBED(x86Core, OC_RUNTIME "/core-x86_64.o")
OC_EMBED(armCore, OC_RUNTIME "/core-aarch64.o")
OC_EMBED(x86Text, OC_RUNTIME "/text-x86_64.o")
OC_EMBED(armText, OC_RUNTIME "/text-aarch64.o")
OC_EMBED(windowsArchive, OC_RUNTIME "/windows.a")
OC_EMBED(wasmArchive, OC_RUNTIME "/wasm.a")
OC_EMBED(header, OC_SOURCES "/include/onnx_compile/model.h")
OC_EMBED(tensorPart, OC_SOURCES "/javascript/tensor.mjs")
OC_EMBED(filePart, OC_SOURCES "/javascript/file.mjs")
OC_EMBED(modulePart, OC_SOURCES "/javascript/module.mjs")
OC_EMBED(sessionPart, OC_SOURCES "/javascript/session.mjs")
OC_EMBED(declarations, OC_SOURCES "/javascript/types.d.mts")

namespace oc {

SmallVector<StringRef, 2> runtimeFiles(const Platform &platform,
                                       bool needsText) {
  if (platform.isWasm())
    return {wasmArchive()};
  if (platform.system == System::Windows)
    return {windowsArchive()};
  SmallVector<StringRef, 2> objects{platform.isX86() ? x86Core() : armCore()};
  if (needsText)
    objects.push_back(platform.isX86() ? x86Text() : armText());
  return objects;
}

StringRef modelHeader() { return header(); }

SmallVector<StringRef> loaderParts() {
  return {tensorPart(), filePart(), modulePart(), sessionPart()};
}

StringRef loaderDeclarations() { return declarations(); }

} // namespace oc
