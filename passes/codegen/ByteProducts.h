// Products of 8-bit integers, four to a 32-bit word.

#pragma once

#include "passes/codegen/Number.h"

namespace oc::codegen {

/// The low and the high byte of each half of a word, extended to that half.
SmallVector<Number, 2> splitPairs(Number words, bool isUnsigned);

/// `sum` plus the four products of each word's unsigned bytes in `left` and its
/// signed ones in `right`. Where the target has only `pairDot`, `right` must be
/// split. With `bytePairDot` too it need not be, and then may saturate.
Number addByteProducts(Number left, ArrayRef<Number> right, Number sum);

/// The lanes in which one of these words of `left`, or of `right`, has a large
/// pair of bytes. It takes one of each to saturate. These need `bytePairDot`.
Number haveLargeInputs(ArrayRef<Number> left);
Number haveLargeWeights(ArrayRef<Number> right);
/// What `addByteProducts` leaves out if `right` is not split.
Number lostToSaturation(Number left, Number right);

} // namespace oc::codegen
