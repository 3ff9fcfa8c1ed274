// The files that an output was made from, as a rule for Make or Ninja.

#pragma once

#include "dialects/Namespaces.h"

#include "llvm/ADT/ArrayRef.h"

namespace oc {

/// Whether Make has any spelling for this path as a target.
bool canBeDepfileTarget(StringRef output);

/// `sources` starts with the model.
void printDepfile(raw_ostream &os, StringRef output,
                  ArrayRef<std::string> sources);

} // namespace oc
