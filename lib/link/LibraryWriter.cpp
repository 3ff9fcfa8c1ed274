#include "lib/link/LibraryWriter.h"

#include "lib/Errors.h"
#include "lib/backend/Embedded.h"
#include "lib/backend/MachineCode.h"
#include "lib/link/Linker.h"
#include "lib/link/StaticObject.h"
#include "lib/link/SystemStubs.h"
#include "lib/link/WeightsSection.h"
#include "lib/output/Header.h"
#include "lib/output/StagedFile.h"
#include "passes/llvm/Strings.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

namespace oc {

/// The weights come last, so that however large they are, they lie between no
/// code and the data that it reaches with 32-bit offsets.
constexpr StringLiteral weightsScript =
    "SECTIONS { .weights : { *(.weights) } } INSERT AFTER .bss;\n";

/// Links the model's code and the runtime, with a place for the weights.
/// Without a `soname` the result is a relocatable object.
static std::string link(ArrayRef<Variant> variants,
                        ArrayRef<std::string> exported, StringRef soname) {
  bool isX86 = variants.front().target->platform.isX86();
  Linker linker(isX86);
  for (const nn::Bytes &object : emitObjects(variants, exported))
    linker.addInput(object->getBuffer());
  linker.addInput(runtimeObject(isX86));
  if (needsTextRuntime(variants.front().module))
    linker.addInput(textRuntimeObject(isX86));
  linker.addInput(placeholderObject(Weights(variants.front().module), isX86));
  if (soname.empty()) {
    linker.addFlags({"--relocatable"});
    return localizeSymbols(linker.link(), exported.front());
  }
  for (const std::string &stub : systemStubs(isX86))
    linker.addInput(stub);
  linker.addFlags({"-shared", "--soname=" + soname.str(), "--eh-frame-hdr",
                   "--gc-sections", "-z", "defs", "-z", "now", "--script"});
  linker.addInput(weightsScript.str() + "VERSION { { global: " +
                  llvm::join(exported, "; ") + "; local: *; }; }\n");
  return linker.link();
}

static std::string headerFor(StringRef library) {
  return std::filesystem::path(library.str()).replace_extension(".h");
}

std::string findObstacle(StringRef path) {
  std::string given = path.str(), header = headerFor(path);
  if (isStream(path) || llvm::sys::fs::is_directory(path))
    return "a library needs a file name, not '" + given + "'";
  if (given == header)
    return "'" + given + "' is the name of the library's header";
  if (llvm::is_contained({".onnx", ".onnxtxt", ".mlir", ".ll", ".s", ".dot"},
                         llvm::sys::path::extension(path).lower()))
    return "'" + given +
           "' is no name for a library, which ends in .so, .a or .o";
  if (!llvm::sys::fs::is_regular_file(header))
    return "";
  auto earlier = llvm::MemoryBuffer::getFile(header);
  if (earlier && (*earlier)->getBufferSize() > 0 &&
      !(*earlier)->getBuffer().contains(headerMark))
    return "the library's header would replace '" + header +
           "', which onnx-compile did not write";
  return "";
}

void writeLibrary(ArrayRef<Variant> variants, StringRef path, StringRef name) {
  StringRef extension = llvm::sys::path::extension(path);
  bool isShared = extension != ".a" && extension != ".o";
  std::string function = name.str() + "_model";
  SmallVector<std::string> exported{function};
  if (isShared && function != OC_MODEL_SYMBOL)
    exported.push_back(OC_MODEL_SYMBOL);

  StagedFile header(headerFor(path), [&](raw_ostream &os) {
    printHeader(os, Signature(variants.front().module), function);
  });
  std::string linked =
      link(variants, exported, isShared ? llvm::sys::path::filename(path) : "");
  StagedFile whole(path, [&](raw_ostream &os) {
    writeWithWeights(os, linked, Weights(variants.front().module));
  });
  if (extension == ".a")
    StagedFile(path, [&](raw_ostream &os) {
      writeArchive(os, whole.read()->getBuffer(), function + ".o");
    }).commit();
  else
    whole.commit();
  header.commit();
}

} // namespace oc
