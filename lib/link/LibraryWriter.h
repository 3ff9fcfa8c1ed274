// Links a model into a library, with no tool or file from the system.

#pragma once

#include "lib/backend/Variant.h"

namespace oc {

/// ".so", ".dll" or ".wasm"
StringRef defaultEnding(const Platform &platform);

/// The files that are written beside a library at `path`, such as its header.
SmallVector<std::string> listCompanions(const Platform &platform,
                                        StringRef path);

/// Why a library and those files must not be written at `path`, or "".
std::string findObstacle(const Platform &platform, StringRef path);

/// Writes them all. The library exports `<name>_model`. For Linux it is an
/// archive if `path` ends in `.a`, an object for `.o`, and else shared.
void writeLibrary(ArrayRef<Variant> variants, StringRef path, StringRef name);

} // namespace oc
