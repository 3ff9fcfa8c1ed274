// Products of 8-bit integers, four to a 32-bit word.

#pragma once

#include "passes/codegen/Number.h"

namespace oc::codegen {

/// The signed bytes of `words` in the form in which the target multiplies them:
/// as they are, or extended to 16 bits in two parts.
SmallVector<Number, 2> prepareBytes(Number words);

/// `sum` plus the four products of each word's unsigned bytes in `left` and its
/// prepared bytes in `right`. Nothing saturates.
Number addByteProducts(Number left, ArrayRef<Number> right, Number sum);

} // namespace oc::codegen
