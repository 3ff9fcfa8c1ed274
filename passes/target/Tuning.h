// Every guess that steers speed, with its reason. None of them changes a result
// by more than rounding. Those that differ between CPUs are in `Cpu.cpp`, and
// the runtime's are in `runtime/launch.c`.

#pragma once

#include <cstdint>

namespace oc::tuning {

// Memory

constexpr int64_t cacheLineBytes = 64;
/// The bytes of one operand that can stay in the L1 cache.
constexpr int64_t nearBytes = 16 << 10;
/// A kernel that repeats pixels mostly waits for its stores, unless it asks for
/// their lines this many elements earlier.
constexpr int64_t repeatedPixelsAhead = 1024;
/// The columns in a panel of packed weights: a cache line of f32. It is the
/// same on all CPUs, so that their code can share one copy of the weights.
constexpr int64_t panelWidth = 16;
/// Bytes are multiplied a word at a time, on all CPUs.
constexpr int64_t wordBytes = 4;
/// The rows that a state gets beside its share when it grows, so that a short
/// one does not move in every call. It is odd.
constexpr int64_t leastStateRows = 33;

// What a dynamic size is taken to be, unless `--typical-dim` says

/// A batch: a CPU mostly serves one request at a time.
constexpr int64_t typicalBatch = 1;
/// Any axis, where only the order of magnitude matters.
constexpr int64_t typicalSize = 64;
/// An axis that is reduced, such as a sequence.
constexpr int64_t typicalLength = 128;
/// The side of a picture.
constexpr int64_t typicalSide = 224;
/// The depth of a product.
constexpr int64_t typicalDepth = 256;

// Constants

/// A computed constant may be this large whatever it is made from, up to a
/// total for all such.
constexpr int64_t alwaysAffordableBytes = 16 << 20,
                  totalAffordableBytes = 256 << 20;
/// Beyond that it may be this many times its sources, as packed weights can be.
constexpr int64_t affordableGrowth = 8;
/// For fewer elements, vector code takes longer to compile than it saves.
constexpr int64_t minVectorizedConstant = 128 << 10;

// Fusion

/// Caps a kernel's size, and so its register pressure and compile time.
constexpr int64_t maxKernelOps = 48;
/// An epilogue of this many quick ops is generated for each sum in registers.
constexpr int64_t maxRepeatedOps = 4;
/// The most places in which a cheap op is computed rather than stored.
constexpr int64_t maxCheapCopies = 3;
/// A longer vector of sizes is stored for a kernel that reads it often.
constexpr int64_t maxInlinedSizes = 8;
/// With this few channels, as a picture has, a convolution's input is not worth
/// making channels-last, and testing each tap costs as much as using it.
constexpr int64_t maxPictureChannels = 4;
/// The most parts of a concatenation that are written in place. Each needs a
/// function of its own, even if the parts are computed alike.
constexpr int64_t maxPlacedParts = 16;

/// A transpose with this many elements pays for a kernel of its own.
constexpr int64_t minTurnedElements = 2048;

/// A gather that reads one part in this many of a transpose pays for storing
/// it.
constexpr int64_t gatheredShare = 16;
/// Consecutive indices that pay for a loop of their own.
constexpr int64_t minGatheredRun = 16;

// Bands

/// A tensor between two anchors that is larger than this leaves the caches.
constexpr int64_t minBandedBytes = 16 << 20;
/// What a band's largest tensor may take.
constexpr int64_t bandBytes = 1 << 20;

// Tasks

/// Enough elements for a task to outweigh finding its place in the tensor.
constexpr int64_t taskElements = 4096;
/// Enough for a task that copies them to reach the bandwidth of its streams.
constexpr int64_t streamedElements = 64 << 10;
/// A vector of elements narrower than a word fills no register, so `memcpy` is
/// quicker from this many on.
constexpr int64_t minCopiedNarrowElements = 256;
/// Enough rows of a reduction for the cores of a large machine.
constexpr int64_t plentyOfRows = 64;
/// A scan's running totals for this many columns stay in the L1 cache.
constexpr int64_t scanColumns = 512;
/// Each task of a scatter reads all indices.
constexpr int64_t maxScatterTasks = 64;
/// The side of a transposition's block, whose lines all stay in the L1 cache.
constexpr int64_t transposedBlock = 64;

/// Permuting from this many vectors is quicker than a load for each lane.
constexpr int64_t maxPermutedVectors = 12;
/// Up to this length, rows are normalized side by side and not one by one.
constexpr int64_t maxShortRow = 8;

/// Rows along one axis that pay for a loop of their own, which spares each the
/// divisions that would find it.
constexpr int64_t minSteppedRows = 4;

/// The most vectors after which the lanes of short rows fall as before.
constexpr int64_t maxRowPeriod = 7;

// Sorting

/// Up to this many vectors of keys are sorted by comparing each with all.
constexpr int64_t maxRankedVectors = 10;

// Sums

/// Longer sums are added in runs of this length, to limit rounding error.
constexpr int64_t sumRunLength = 256;
/// For the same reason, a product's sums over more terms than the first of
/// these are set aside after each run of the second.
constexpr int64_t longSumLength = 8192, longSumRunLength = 1024;

// Matrix products

/// Each row of a tile needs a general register for its address.
constexpr int64_t maxTileRows = 12;
/// Steps of a tile's inner loop that outweigh finding a run's place.
constexpr int64_t runSteps = 512;
/// Up to this many steps, taking sums through memory is a large part of a tile.
constexpr int64_t shallowSteps = 64;
/// Tiles that share a slab, if the sum takes several passes.
constexpr int64_t tilesPerSlab = 12;
/// Up to this many columns, a product's vectors run along its depth.
constexpr int64_t maxDotColumns = 6;
/// Such a product also has an address for each row, and spends more on them.
constexpr int64_t maxDotRows = 8;
/// The depth, in vectors, from which adding up the lanes of such sums pays.
constexpr int64_t minDotVectors = 2;
/// Its tiles are short, so a task takes several.
constexpr int64_t dotTilesPerTask = 8;
/// Few rows take this many rows of an unpacked operand at a time, and up to
/// this many of its columns, in tasks of the third size.
constexpr int64_t streamedRows = 4, streamedColumns = 4096, streamedTask = 256;
/// One row takes this many columns of packed weights at a time: four streams.
constexpr int64_t singleRowColumns = 4 * panelWidth;
/// The tiles that share the work of staging a slab.
constexpr int64_t tilesPerStagedSlab = 24;
/// Rows of an unpacked operand that are this long evict each other.
constexpr int64_t minStagedPitchBytes = 1024;
/// A constant left operand with sides this long pays for two transposes.
constexpr int64_t minSwappedSide = 128;
/// A shorter sum gains too little from bf16 to pay for rounding its factors.
constexpr int64_t minRoundedDepth = 16;
/// About this many saturating steps on bytes save the time of one repair.
constexpr int64_t stepsPerRepair = 6;

// Products that leave out zeros

/// The vectors in a row of sums. Fewer wait for each other, and more do not fit
/// the registers of AVX2.
constexpr int64_t minSparseVectors = 6, bestSparseVectors = 8,
                  maxSparseVectors = 12;
/// Such a slab needs no room in the L1 cache beside it but for one row.
constexpr int64_t sparseSlabBytes = 2 * nearBytes;
/// Its steps have a bit each in one word.
constexpr int64_t maxSparseSteps = 64;
/// The rows that hide fetching it from memory, and those that outweigh it.
constexpr int64_t minSparseRows = 16, rowsPerSparseSlab = 200;

// Products of weights in blocks

/// The heights of short tiles, each of which is code of its own.
constexpr int64_t shortTileRows[] = {1, 2, 3, 4, 6, 8};
/// Fewer tiles each unpack the weights as they read them.
constexpr int64_t minStagedTiles = 2;
/// The panels in a task, of which a small matrix has fewer to leave that many
/// tasks.
constexpr int64_t maxTaskPanels = 4, minStreamTasks = 12;
/// The rows that outweigh unpacking a panel for them.
constexpr int64_t minStagedRows = 64;
/// The sums that hide a multiplier's latency, where each term is also unpacked.
constexpr int64_t independentSums = 4;

// Attention

/// With fewer keys, looking for those that a mask hides costs what it saves.
constexpr int64_t minSkippingKeys = 192;

/// The keys whose panels stay in the L2 cache while this many strips take them.
constexpr int64_t keysPerBlock = 256, stripsPerBlock = 16;

// Forests

/// Cycles for a step of a walk among others, and for adding its leaf.
constexpr int64_t stepCycles = 2, leafCycles = 4;
/// Cycles in a sieve: for finding a key's bin, for an operation on sets, and
/// for taking a block of rows from a tree's fences to its values.
constexpr int64_t searchCycles = 4, setCycles = 4, sievedTreeCycles = 200;
/// The rows that are sieved together: a cache line of bits.
constexpr int64_t sievedRows = 512;
/// The walks that run side by side. Each needs a general register.
constexpr int64_t walksTogether = 8;
/// Walks take a tree through up to this many rows, as it comes from far caches.
constexpr int64_t mostWalkedRows = 512;
/// Fewer rows are cut into this many blocks, down to blocks of the second size.
constexpr int64_t walkedBlocks = 8, leastWalkedRows = 32;
/// A set of categories is a table of up to this many bits for each member: a
/// cache line, of which a search would read several.
constexpr int64_t bitsPerCategory = 512;
/// No CPU looks up more leaves in its registers.
constexpr int64_t maxPermutedLeaves = 256;
/// That needs totals for a whole block of rows, however few a call has.
constexpr int64_t maxPermutedTargets = 256;
/// The most elements that are computed for a tree's leaves at compile time.
constexpr int64_t maxLeafTableElements = 1 << 20;

// Convolutions

/// A stencil's pixels that are computed together: enough to hide the latency of
/// two multipliers.
constexpr int64_t maxRunLength = 8;
/// The rows that a stencil takes together. Each is more streams to prefetch.
constexpr int64_t stencilRows = 4;
/// Pixels that are a multiple of this apart share two sets of the L1 cache,
/// which hold the lines of only so short a run.
constexpr int64_t crowdedPitchBytes = 2048, crowdedRunLength = 3;
/// What storing and loading a pooling's partial result costs, in taps.
constexpr int64_t storedPoolTaps = 8;
/// The widest window whose padding is written out.
constexpr int64_t maxPaddedSpan = 256;
/// A stencil unrolls a row of its window.
constexpr int64_t maxStencilTaps = 32;
/// A width at which, with the next one, a stencil's padding is sampled. Strides
/// divide it, so the two give the least and the most.
constexpr int64_t sampledWidth = 256;
/// An AVX-512 core's rates in a cycle: products, elements through one of
/// Winograd's transforms, and weights from memory. They choose that form for
/// every CPU, since a library's variants share their weights.
constexpr double productRate = 32, transformRate = 4, weightRate = 2.5;
/// The tiles in a block of that form, whose planes stay in the L2 cache. A
/// filter that does not fit there is read again for each block, so those are
/// larger.
constexpr int64_t winogradBlockTiles = 12, streamingWinogradBlockTiles = 24;
/// The channels of such a filter that fit the L1 cache for one plane.
constexpr int64_t winogradSlabChannels = 32;

} // namespace oc::tuning
