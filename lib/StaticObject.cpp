#include "lib/StaticObject.h"

#include "lib/Errors.h"

#include "llvm/ObjCopy/ConfigManager.h"
#include "llvm/ObjCopy/ObjCopy.h"
#include "llvm/Object/ArchiveWriter.h"
#include "llvm/Object/Binary.h"

namespace oc {

void writeStaticObject(raw_ostream &os, StringRef path, StringRef function,
                       bool asArchive) {
  using namespace llvm::objcopy;
  ConfigManager config;
  throwIfError(config.Common.SymbolsToKeepGlobal.addMatcher(
      NameOrPattern::create(function, MatchStyle::Literal,
                            [](llvm::Error error) { return error; })));
  auto object = valueOrThrow(llvm::object::createBinary(path));
  SmallString<0> member;
  llvm::raw_svector_ostream memory(member);
  throwIfError(executeObjcopyOnBinary(config, *object.getBinary(),
                                      asArchive ? memory : os));
  if (!asArchive)
    return;
  std::string name = function.str() + ".o";
  throwIfError(llvm::writeArchiveToStream(
      os, llvm::NewArchiveMember({member, name}),
      llvm::SymtabWritingMode::NormalSymtab, llvm::object::Archive::K_GNU,
      /*Deterministic=*/true, /*Thin=*/false));
}

} // namespace oc
