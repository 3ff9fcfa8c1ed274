// Makes a model's object fit to share a program with other models.

#pragma once

#include "dialects/Namespaces.h"

#include "llvm/ADT/StringRef.h"

#include <string>

namespace oc {

/// A relocatable `object` with every symbol but `function` made local.
std::string localizeSymbols(StringRef object, StringRef function);

/// Writes an archive whose one member is `object`.
void writeArchive(raw_ostream &os, StringRef object, StringRef name);

} // namespace oc
