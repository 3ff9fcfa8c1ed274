// Compiles a regular expression into tables.

#pragma once

#include "frontend/text/CharacterMap.h"

namespace oc::frontend {

/// The `OcRegex` of a pattern in RE2's syntax. Refuses one that is not valid,
/// or is past a limit.
Words compileRegex(StringRef text);

} // namespace oc::frontend
