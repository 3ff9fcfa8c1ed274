// The C header that is written beside a library.

#pragma once

#include "lib/Descriptor.h"

namespace oc {

/// `name` made into a C identifier.
std::string toIdentifier(StringRef name);

/// The header stands alone, and can be included beside other models' headers.
void printHeader(raw_ostream &os, const Signature &signature,
                 StringRef function);

} // namespace oc
