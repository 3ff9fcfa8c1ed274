#include "lib/Library.h"

#include "lib/Embedded.h"
#include "lib/Errors.h"
#include "lib/Header.h"
#include "lib/MachineCode.h"
#include "lib/StagedFile.h"
#include "lib/SystemStubs.h"
#include "lib/Weights.h"

#include "lld/Common/Driver.h"
#include "llvm/ADT/StringExtras.h"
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

void writeLibrary(ModuleOp lowered, const Target &target, StringRef givenPath,
                  StringRef name) {
  if (!target.hasHostArchitecture())
    throw Error("a library for " + target.name.str() +
                " cannot be linked on this machine; --emit=asm gives its code");
  // The linker would take a path that starts with `-` or `@` for an option.
  std::string path = std::filesystem::absolute(givenPath.str());
  std::string function = name.str() + "_model";
  SmallVector<std::string> exported{OC_MODEL_SYMBOL};
  if (function != OC_MODEL_SYMBOL)
    exported.push_back(function);

  StagedFile library(path);
  StagedFile header(
      std::filesystem::path(path).replace_extension(".h").string(),
      [&](raw_ostream &os) { printHeader(os, Signature(lowered), function); });

  SmallVector<std::string> arguments{
      "ld.lld", "-shared", "--eh-frame-hdr",        "-z", "defs",
      "-z",     "now",     "--no-mmap-output-file", "-o", library.path()};
  std::list<StagedFile> inputs;
  auto addInput = [&](function_ref<void(raw_ostream &)> write) {
    arguments.push_back(inputs.emplace_back(path, write).path());
  };
  for (const nn::Bytes &object :
       MachineCode(lowered, target, exported).emitObjects())
    addInput([&](raw_ostream &os) { os << object->getBuffer(); });
  addInput([&](raw_ostream &os) { os << runtimeObject(); });
  addInput([&](raw_ostream &os) { Weights(lowered).writeObject(os); });
  for (const SystemLibrary &system : systemLibraries()) {
    arguments.push_back(inputs.emplace_back(path).path());
    writeStub(system, arguments.back());
  }
  arguments.push_back("--script");
  addInput([&](raw_ostream &os) {
    os << weightsScript << "VERSION { { global: " << llvm::join(exported, "; ")
       << "; local: *; }; }\n";
  });

  runLinker(arguments);
  library.commit();
  header.commit();
}

} // namespace oc
