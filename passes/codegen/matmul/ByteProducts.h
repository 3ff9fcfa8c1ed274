// Products of 8-bit integers, four to a 32-bit word.

#pragma once

#include "passes/codegen/builder/Lanes.h"

namespace oc::codegen {

/// The low and the high byte of each half of a word, extended to that half.
SmallVector<Lanes, 2> splitPairs(Lanes words, bool isUnsigned);

/// `sum` plus the four products of each word's unsigned bytes in `left` and its
/// signed ones in `right`. Where the target has only `pairDot`, `right` must be
/// split. With `bytePairDot` too it need not be, and then may saturate.
Lanes addByteProducts(Lanes left, ArrayRef<Lanes> right, Lanes sum);

/// The same for `codes` that are below 16, unless the target has `byteDot`. The
/// first `sum` is null, and at most 8 words go into one. It has a form of its
/// own until it is finished.
Lanes addCodeProducts(Lanes codes, Lanes right, Lanes sum);
Lanes finishCodeProducts(Lanes sum);

/// The lanes in which one of these words of `left`, or of `right`, has a large
/// pair of bytes. It takes one of each to saturate. These need `bytePairDot`.
Lanes haveLargeInputs(ArrayRef<Lanes> left);
Lanes haveLargeWeights(ArrayRef<Lanes> right);
/// What `addByteProducts` leaves out if `right` is not split.
Lanes lostToSaturation(Lanes left, Lanes right);

} // namespace oc::codegen
