// Makes a model's object fit to share a program with other models.

#pragma once

#include "dialects/Namespaces.h"

#include "llvm/ADT/StringRef.h"

namespace oc {

/// Copies the relocatable object at `path`, with every symbol but `function`
/// local.
void writeStaticObject(raw_ostream &os, StringRef path, StringRef function,
                       bool asArchive);

} // namespace oc
