// How much a model may ask of the importer. `docs/safety.md` lists these.

#pragma once

#include <cstdint>

namespace oc::frontend {

/// The newest opsets whose changes the converters account for: that of the
/// default domain, and that of `ai.onnx.ml`.
constexpr int64_t newestOpset = 29, newestMlOpset = 5;
constexpr int64_t maxRank = 32;
/// The greatest rank that is provided for where only a call shows it.
constexpr int64_t maxUnknownRank = 8;
/// Of the ranks and lengths that one node's inputs may have.
constexpr int64_t maxCombinations = 1024;
constexpr int64_t maxNodes = 1000000;
/// Graphs inside graphs. Protobuf reads only a few more.
constexpr int64_t maxGraphDepth = 30;
/// Open graphs and function calls together.
constexpr int64_t maxScopeDepth = 200;
/// Functions and branches may expand a model to this many nodes more than
/// `expansion` times its own, and those to `opsPerNode` times as many ops.
constexpr int64_t spareNodes = 200000, expansion = 16, opsPerNode = 3;
constexpr int64_t maxSparseBytes = 1 << 30;
/// Of one node's trees: their branches, counted for each tree that has them,
/// the values of their leaves, and the targets or classes.
constexpr int64_t maxTreeBranches = 1 << 26, maxTreeValues = 1 << 28,
                  maxTreeTargets = 1 << 20;
/// A transposed convolution has a phase for each step of its stride.
constexpr int64_t maxTransposedStride = 1 << 16;
/// A symbolic integer with more atoms is computed at run time.
constexpr int64_t maxFoldedAtoms = 256;
/// The atoms in a size, and the terms in the product of a shape's sizes.
constexpr int64_t maxShapeAtoms = 10000;
/// The terms in that product, without the size that has the most.
constexpr int64_t maxCrossTerms = 256;
/// Of a regular expression. The states of its NFA bound the work for a
/// character.
constexpr int64_t maxPatternBytes = 100000, maxPatternStates = 100000;
/// Its different `[...]` and `\p`, each of which RE2 runs on up to a million
/// characters.
constexpr int64_t maxPatternClasses = 1000;
/// Together these bound the recursion over its terms.
constexpr int64_t maxPatternDepth = 1000, maxStackedRepetitions = 8;

} // namespace oc::frontend
