// Products of 8-bit integers, four to a 32-bit word.

#pragma once

#include "passes/codegen/Number.h"

namespace oc::codegen {

/// The low and the high byte of each half of a word, extended to that half.
SmallVector<Number, 2> splitPairs(Number words, bool isUnsigned);

/// `sum` plus the four products of each word's unsigned bytes in `left` and its
/// signed ones in `right`. Where the target has only `pairDot`, `right` must be
/// split; with `bytePairDot` too, it may instead have `small_pairs`.
Number addByteProducts(Number left, ArrayRef<Number> right, Number sum);

} // namespace oc::codegen
