#include "lib/link/StaticObject.h"

#include "lib/Errors.h"

#include "llvm/ObjCopy/ConfigManager.h"
#include "llvm/ObjCopy/ObjCopy.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Object/Binary.h"

namespace oc {

std::string localizeSymbols(StringRef object, StringRef function) {
  using namespace llvm::objcopy;
  ConfigManager config;
  throwIfError(config.Common.SymbolsToKeepGlobal.addMatcher(
      NameOrPattern::create(function, MatchStyle::Literal,
                            [](llvm::Error error) { return error; })));
  std::string result;
  llvm::raw_string_ostream os(result);
  throwIfError(executeObjcopyOnBinary(
      config, *valueOrThrow(llvm::object::createBinary({object, function})),
      os));
  return result;
}

void writeArchive(raw_ostream &os, StringRef object, StringRef name) {
  throwIfError(llvm::writeArchiveToStream(
      os, llvm::NewArchiveMember({object, name}),
      llvm::SymtabWritingMode::NormalSymtab, llvm::object::Archive::K_GNU,
      /*Deterministic=*/true, /*Thin=*/false));
}

} // namespace oc
