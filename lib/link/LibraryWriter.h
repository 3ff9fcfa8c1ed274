// Links a model into a library, with no tool or file from the system.

#pragma once

#include "lib/backend/Variant.h"

namespace oc {

/// Why a library and its header must not be written at `path`, or "".
std::string findObstacle(StringRef path);

/// Writes the library and its header. It exports `<name>_model`, and is an
/// archive if `path` ends in `.a`, an object for `.o`, and else shared.
void writeLibrary(ArrayRef<Variant> variants, StringRef path, StringRef name);

} // namespace oc
