#include "passes/target/Platform.h"

#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

namespace oc {

bool Platform::isHost() const {
  return llvm::Triple(triple).getArch() ==
         llvm::Triple(llvm::sys::getProcessTriple()).getArch();
}

std::optional<Platform> Platform::find(StringRef triple) {
  llvm::Triple given(llvm::Triple::normalize(triple));
  if (!given.isOSLinux() ||
      (given.hasEnvironment() && given.getEnvironment() != llvm::Triple::GNU))
    return std::nullopt;
  for (Platform platform : {x86Linux, aarch64Linux})
    if (llvm::Triple(platform.triple).getArch() == given.getArch())
      return platform;
  return std::nullopt;
}

} // namespace oc
