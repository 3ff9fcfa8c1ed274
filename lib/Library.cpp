#include "lib/Library.h"

#include "lib/Embedded.h"
#include "lib/Errors.h"
#include "lib/Header.h"
#include "lib/MachineCode.h"
#include "lib/StagedFile.h"
#include "lib/StaticObject.h"
#include "lib/SystemStubs.h"
#include "lib/Weights.h"

#include "lld/Common/Driver.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/Support/Path.h"

#include <list>
#include <mutex>

LLD_HAS_DRIVER(elf)

namespace oc {

/// The weights come last, so that however large they are, they lie between no
/// code and the data that it reaches with 32-bit offsets.
constexpr StringLiteral weightsScript =
    "SECTIONS { .weights : { *(.weights) } } INSERT AFTER .bss;\n";

static void runLinker(ArrayRef<std::string> arguments) {
  // LLD keeps its state in globals.
  static std::mutex mutex;
  std::scoped_lock lock(mutex);
  std::string messages;
  llvm::raw_string_ostream os(messages);
  auto argv = llvm::map_to_vector(
      arguments, [](const std::string &s) { return s.c_str(); });
  if (lld::lldMain(argv, os, os, {{lld::Gnu, &lld::elf::link}}).retCode != 0)
    throw Error("cannot link the library: " + StringRef(messages).trim().str());
}

/// Links the model's code and the runtime, with a place for the weights.
static std::string link(ArrayRef<Variant> variants,
                        ArrayRef<std::string> exported, bool isShared,
                        const std::string &path) {
  StagedFile output(path);
  bool isX86 = variants.front().target->isX86();
  uint16_t machine = isX86 ? llvm::ELF::EM_X86_64 : llvm::ELF::EM_AARCH64;
  SmallVector<std::string> arguments{"ld.lld", "--no-mmap-output-file", "-o",
                                     output.path()};
  std::list<StagedFile> inputs;
  auto addInput = [&](function_ref<void(raw_ostream &)> write) {
    arguments.push_back(inputs.emplace_back(path, write).path());
  };
  for (const nn::Bytes &object : MachineCode(variants, exported).emitObjects())
    addInput([&](raw_ostream &os) { os << object->getBuffer(); });
  addInput([&](raw_ostream &os) { os << runtimeObject(isX86); });
  addInput([&](raw_ostream &os) {
    Weights(variants.front().module).writePlaceholder(os, machine);
  });
  if (!isShared) {
    arguments.push_back("--relocatable");
    runLinker(arguments);
    return localizeSymbols(output.read()->getBuffer(), exported.front());
  }
  for (const SystemLibrary &system : systemLibraries()) {
    arguments.push_back(inputs.emplace_back(path).path());
    writeStub(system, machine, arguments.back());
  }
  arguments.append(
      {"-shared", "--eh-frame-hdr", "-z", "defs", "-z", "now", "--script"});
  addInput([&](raw_ostream &os) {
    os << weightsScript << "VERSION { { global: " << llvm::join(exported, "; ")
       << "; local: *; }; }\n";
  });
  runLinker(arguments);
  return output.read()->getBuffer().str();
}

void writeLibrary(ArrayRef<Variant> variants, StringRef givenPath,
                  StringRef name) {
  // The linker would take a path that starts with `-` or `@` for an option.
  std::string path = std::filesystem::absolute(givenPath.str());
  StringRef extension = llvm::sys::path::extension(path);
  bool isShared = extension != ".a" && extension != ".o";
  std::string function = name.str() + "_model";
  SmallVector<std::string> exported{function};
  if (isShared && function != OC_MODEL_SYMBOL)
    exported.push_back(OC_MODEL_SYMBOL);

  StagedFile header(
      std::filesystem::path(path).replace_extension(".h").string(),
      [&](raw_ostream &os) {
        printHeader(os, Signature(variants.front().module), function);
      });
  std::string linked = link(variants, exported, isShared, path);
  StagedFile whole(path, [&](raw_ostream &os) {
    Weights(variants.front().module).insertInto(os, linked);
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
