// LLD in this process.

#pragma once

#include "dialects/Namespaces.h"

#include "llvm/Support/raw_ostream.h"

#include <list>

namespace oc {

/// One link. Its files are all in memory, since LLD answers a full disk by
/// ending the process.
class Linker {
public:
  explicit Linker(bool isX86);

  void addFlags(ArrayRef<std::string> flags);
  /// An object, a shared object or a linker script.
  void addInput(StringRef contents);
  /// Returns the output's contents.
  std::string link();

private:
  SmallVector<std::string> arguments;
  std::list<llvm::raw_fd_ostream> inputs;
};

} // namespace oc
