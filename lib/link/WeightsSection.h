// The ELF section `.weights`. It is filled after linking, since the linker
// would keep two copies of the weights in memory.

#pragma once

#include "lib/backend/Weights.h"
#include "passes/target/Platform.h"

#include <string>

namespace oc {

/// An object whose section `.weights` only holds the place of `weights`.
std::string placeholderObject(const Weights &weights, const Platform &platform);

/// Copies a file that was linked with that object, with `weights` in place.
void writeWithWeights(raw_ostream &os, StringRef linked,
                      const Weights &weights);

} // namespace oc
