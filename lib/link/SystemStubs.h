// Stand-ins for the system's libraries, so that linking needs none of them.

#pragma once

#include "passes/target/Platform.h"

#include "llvm/ADT/SmallVector.h"

#include <string>

namespace oc {

/// For each library, a shared object that only names the functions that a model
/// may call, with their versions. A call of anything else fails the link, not
/// the user's program.
SmallVector<std::string> systemStubs(const Platform &platform);

} // namespace oc
