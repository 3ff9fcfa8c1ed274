#include "lib/link/LibraryWriter.h"

#include "lib/link/ObjectFormat.h"
#include "lib/output/Header.h"
#include "lib/output/StagedFile.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Path.h"

#include <filesystem>
#include <list>

namespace oc {

static const ObjectFormat &formatOf(const Platform &platform) {
  return platform.isWasm()                    ? wasmFormat
         : platform.system == System::Windows ? dllFormat
                                              : elfFormat;
}

static std::string pathOf(const Companion &companion, StringRef library) {
  return std::filesystem::path(library.str())
      .replace_extension(companion.ending.str());
}

StringRef defaultEnding(const Platform &platform) {
  return formatOf(platform).endings.front();
}

SmallVector<std::string> listCompanions(const Platform &platform,
                                        StringRef path) {
  return llvm::map_to_vector(
      formatOf(platform).companions,
      [&](const Companion &companion) { return pathOf(companion, path); });
}

/// A shared object may have any name, such as `libnet.so.1`, that does not say
/// that it is something else.
static bool hasFittingName(const ObjectFormat &format, StringRef path) {
  std::string ending = llvm::sys::path::extension(path).lower();
  if (&format != &elfFormat)
    return llvm::is_contained(format.endings, ending);
  return !llvm::is_contained({".onnx", ".onnxtxt", ".mlir", ".ll", ".s", ".dot",
                              ".dll", ".lib", ".exe", ".dylib", ".wasm", ".mjs",
                              ".js"},
                             ending);
}

std::string findObstacle(const Platform &platform, StringRef path) {
  const ObjectFormat &format = formatOf(platform);
  std::string given = path.str();
  if (isStream(path) || llvm::sys::fs::is_directory(path))
    return "a library needs a file name, not '" + given + "'";
  for (const Companion &companion : format.companions)
    if (given == pathOf(companion, path) && &format == &elfFormat)
      return "'" + given + "' is the name of the library's " +
             companion.description.str();
  if (!hasFittingName(format, path))
    return "'" + given + "' is no name for a library for " +
           platform.name.str() +
           "; choose .so, .a or .o for Linux, .dll with --target "
           "x86_64-windows, or .wasm with --target wasm32";
  for (const Companion &companion : format.companions) {
    std::string other = pathOf(companion, path);
    if (!llvm::sys::fs::is_regular_file(other))
      continue;
    auto earlier = llvm::MemoryBuffer::getFile(other);
    if (earlier && (*earlier)->getBufferSize() > 0 &&
        !(*earlier)->getBuffer().contains(companion.mark))
      return "the library's " + companion.description.str() +
             " would replace '" + other + "', which onnx-compile did not write";
  }
  return "";
}

void writeHeader(const Library &library, StagedFile &file) {
  file.write([&](raw_ostream &os) {
    printHeader(os, Signature(library.module()), library.function);
  });
}

void writeLibrary(ArrayRef<Variant> variants, StringRef path, StringRef name) {
  Library library{variants, path, name.str() + "_model"};
  const ObjectFormat &format = formatOf(library.platform());
  std::list<StagedFile> files;
  for (const Companion &companion : format.companions)
    companion.write(library, files.emplace_back(pathOf(companion, path)));
  format.write(library, files.emplace_front(path));
  for (StagedFile &file : files)
    file.commit();
}

} // namespace oc
