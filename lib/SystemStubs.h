// Stand-ins for the system's libraries, so that linking needs none of them.

#pragma once

#include "dialects/Namespaces.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace oc {

struct SystemLibrary {
  StringRef soname;
  /// All that a model may call in it, separated by spaces. A call of anything
  /// else fails the link, not the user's program.
  StringRef functions;
};

ArrayRef<SystemLibrary> systemLibraries();

/// Writes a shared object that only names the library's functions.
void writeStub(const SystemLibrary &library, uint16_t elfMachine,
               StringRef path);

} // namespace oc
