// The tables of `nn.packed_forest`, which are the same for every CPU. They
// serve two ways of finding each row's leaf.
//
// A walk takes a row from step to step without a branch, so that a core can
// overlap several walks. Its cost grows with the depth of a tree.
//
// A sieve takes a block of rows through all splits of a tree at once, with one
// bit for each row. Number a tree's leaves from left to right, and let fence
// `j` be the set of rows that reach leaf `j` or a later one. A split has the
// rows between two fences, and draws a third between those: of the rows that go
// right it has what the lower fence has, and of the others what the upper one
// has. That is one bitwise selection. A row's leaf is then the number of fences
// that have it. The cost grows with the number of leaves.

#pragma once

#include <cstdint>

namespace oc::nn::forest {

/// The columns of `trees`. A tree's leaves are consecutive rows of `values`,
/// and it has one split fewer. If `starts` is empty, all have the tree's start.
enum TreeField : uint8_t {
  RootStep,
  FirstLeaf,
  LeafCount,
  FirstSplit,
  TreeStart,
  TreeFields
};

/// An element of `columns` is a feature, shifted left by `formBits`, plus the
/// form in which walks read it. After those columns a row has one that is
/// always 0.
///
/// The first two forms are keys plus 2^(n - 1), as unsigned numbers for steps
/// of `n` bits. NaN is the largest of those, or 0. Any other form `f` gives a
/// category below 2^f: an integer plus `FirstInteger`, or else one of the two
/// before that.
enum ColumnForm : uint8_t { MissingIsHigh, MissingIsLow };
constexpr int64_t formBits = 5, maxFeatures = 1 << (31 - formBits);
enum Category : uint8_t { OtherValue, MissingValue, FirstInteger };

/// A step's link has a column in its lower half and a distance in the upper
/// one. The next step is that far ahead, or one further if the column exceeds
/// the bound. A leaf is a step that stays, and its bound is its row of
/// `values`.
///
/// The op's first `categories` columns have categories. There the bound,
/// without its top bit, is the element of `steps` at which a table of bits
/// begins, and a step goes one further if the category's bit is set. Those
/// tables follow the last step.
enum StepField : uint8_t { StepBound, StepLink, StepFields };

/// The sets of a sieve begin with these. Fence `j` is set `AllRows + j`.
enum FixedSet : uint8_t { NoRows, AllRows };
/// Fences are counted in groups, so room for a group follows the last.
constexpr int64_t fenceGroup = 8;
/// A set's number has 16 bits.
constexpr int64_t maxSets = 1 << 16;

/// The columns of `searches`, which has a row for each feature that is used.
/// Its cuts are the bounds that it is compared with, and a key's bin is the
/// number of cuts below it. Set `FirstSet + b` has the rows in bin `b` or
/// above.
///
/// The cuts lie in `cuts` from `FirstCut` on, as a tree of `Levels` levels.
/// Node `i` is a run of `fanOut` keys. If `c` of those are below a key, its
/// search goes on at `i * fanOut + 1 + c`. It ends at `FirstBin` plus the bin.
enum SearchField : uint8_t {
  Feature,
  FirstSet,
  Bins,
  FirstCut,
  Levels,
  FirstBin,
  SearchFields
};
constexpr int64_t fanOut = 16;

// The last sets are for splits with more than two bounds. Each is the symmetric
// difference of the sets that `parities` has named so far. An element there is
// twice a set, plus one if the next element is for the next of those last sets.
// Before them all stands the number of the first.

/// The columns of `splits`, which are all sets. The rows that go right are in
/// just one of the first two. A split comes after those that draw its fences.
enum SplitField : uint8_t {
  OneSet,
  OtherSet,
  LowerFence,
  UpperFence,
  NewFence,
  SplitFields
};

} // namespace oc::nn::forest
