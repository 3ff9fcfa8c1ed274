// LLD in this process.

#pragma once

#include "passes/target/Platform.h"

#include "llvm/Support/raw_ostream.h"

#include <list>

namespace oc {

/// One link. Its files are all in memory, since LLD answers a full disk by
/// ending the process.
class Linker {
public:
  explicit Linker(const Platform &platform);

  void addFlags(ArrayRef<std::string> flags);
  /// An object, an archive, a shared object or a linker script.
  void addInput(StringRef contents);
  /// Returns the output's contents.
  std::string link();

private:
  const Platform &platform;
  SmallVector<std::string> arguments;
  std::list<llvm::raw_fd_ostream> inputs;
};

} // namespace oc
