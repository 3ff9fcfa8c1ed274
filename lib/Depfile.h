// The files that an output was made from, as a rule for Make or Ninja.

#pragma once

#include "dialects/Namespaces.h"

#include "llvm/ADT/ArrayRef.h"

namespace oc {

void printDepfile(raw_ostream &os, StringRef output,
                  ArrayRef<std::string> sources);

} // namespace oc
