// Shared libraries, archives and objects for Linux.

#include "lib/backend/Embedded.h"
#include "lib/backend/MachineCode.h"
#include "lib/link/Linker.h"
#include "lib/link/ObjectFormat.h"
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

/// Links the model's code and the runtime, with a place for the weights. Unless
/// it `isShared`, the result is a relocatable object.
static std::string linkElf(const Library &library, bool isShared) {
  const Platform &platform = library.platform();
  SmallVector<std::string> exported{library.function};
  if (isShared && library.function != OC_MODEL_SYMBOL)
    exported.push_back(OC_MODEL_SYMBOL);
  Linker linker(platform);
  for (const nn::Bytes &object : emitObjects(library.variants, exported))
    linker.addInput(object->getBuffer());
  for (StringRef part :
       runtimeFiles(platform, needsTextRuntime(library.module())))
    linker.addInput(part);
  linker.addInput(placeholderObject(Weights(library.module()), platform));
  if (!isShared) {
    linker.addFlags({"--relocatable"});
    return localizeSymbols(linker.link(), library.function);
  }
  for (const std::string &stub : systemStubs(platform))
    linker.addInput(stub);
  linker.addFlags({"-shared",
                   "--soname=" + llvm::sys::path::filename(library.path).str(),
                   "--eh-frame-hdr", "--gc-sections", "-z", "defs", "-z", "now",
                   "--script"});
  linker.addInput(weightsScript.str() + "VERSION { { global: " +
                  llvm::join(exported, "; ") + "; local: *; }; }\n");
  return linker.link();
}

static void writeElf(const Library &library, StagedFile &file) {
  StringRef ending = llvm::sys::path::extension(library.path);
  std::string linked = linkElf(library, ending != ".a" && ending != ".o");
  auto writeWhole = [&](raw_ostream &os) {
    writeWithWeights(os, linked, Weights(library.module()));
  };
  if (ending != ".a")
    return file.write(writeWhole);
  StagedFile object(library.path, writeWhole);
  file.write([&](raw_ostream &os) {
    writeArchive(os, object.read()->getBuffer(), library.function + ".o");
  });
}

constexpr StringLiteral elfEndings[] = {".so", ".a", ".o"};
constexpr Companion elfCompanions[] = {
    {".h", "header", headerMark, writeHeader}};
constinit const ObjectFormat elfFormat{elfEndings, elfCompanions, writeElf};

} // namespace oc
