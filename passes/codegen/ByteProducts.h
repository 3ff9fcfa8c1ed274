// Products of 8-bit integers, four to a 32-bit word.

#pragma once

#include "passes/codegen/Number.h"

namespace oc::codegen {

/// `sum` plus the four products of each word's unsigned bytes in `left` and its
/// signed bytes in `right`. Nothing saturates.
Number addByteProducts(Number left, Number right, Number sum);

} // namespace oc::codegen
