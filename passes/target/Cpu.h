// What the code generator knows about a CPU.

#pragma once

#include "passes/target/Platform.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <optional>

namespace oc {

struct Cpu {
  /// The value of `--cpu`.
  StringRef name;
  Architecture architecture;
  /// In LLVM's terms. A host that has the features is at least this CPU.
  StringRef llvmName, features;

  int64_t vectorBytes;
  bool hasFma;
  /// The intrinsic, if any, for vectors that is an FMA where the machine has
  /// one.
  StringRef looseFma;
  bool hasF16Conversions;
  /// The intrinsics, if any, that add up the products in a 32-bit word: of two
  /// pairs of 16 bits, and of four bytes.
  StringRef pairDot, byteDot;
  /// The same for four bytes that are signed in both words.
  StringRef signedByteDot;
  /// The same for two pairs of bytes in 16 bits, which saturates.
  StringRef bytePairDot;
  /// If set, that is used for any weights, and what it loses is added later.
  /// The wider a tile is, the more of its steps need that.
  bool repairsSaturation = false;
  /// The intrinsic, if any, that adds the products of two pairs of bf16 to an
  /// f32.
  StringRef halfDot;

  /// The intrinsics, if any, with which each lane picks any f32 of one vector,
  /// and of two.
  StringRef permute, pairPermute;
  /// The longest table in which those are quicker than a load for each lane.
  int64_t permutedElements = 0;
  /// The intrinsic, if any, that multiplies a vector of f32 by powers of two.
  StringRef scale;

  /// The registers that hold a tile's sums. The others hold a row of the right
  /// operand and an element of the left one.
  int64_t accumulators;

  /// The most vectors in a row of a tile. Wide tiles need fewer rows, and many
  /// rows a multiple of 4 KiB apart evict each other from the L1 cache.
  int64_t tileVectors;
  /// The bytes of one operand that can stay in the L2 cache while the other one
  /// streams through: a quarter of the smallest such cache that is common.
  int64_t residentBytes;
  /// The weights that a tile takes before its sums go to memory.
  int64_t slabBytes = 16 << 10;

  /// The streams that a task reads side by side where memory is its limit, and
  /// how far each is prefetched. A Zen 3 core reads 22 GB/s from one and 32
  /// from four. A Zen 5 does best with one, as long as it is prefetched a page
  /// ahead.
  int64_t streams = 4, streamAheadBytes = 1024;
  /// True if `memcpy` writes whole cache lines without reading them first,
  /// which a loop of stores cannot.
  bool copiesLines = false;
  /// True if it loads a vector for each product that it can add, so that tiles
  /// of one row are quick.
  bool skipsZeros = false;

  bool runsOnHost() const;
  /// True if one instruction multiplies words of bf16, or else of bytes.
  bool multipliesWords(bool ofFloats) const {
    return !(ofFloats ? halfDot : byteDot).empty();
  }

  /// "x86-64, x86-64-v2, ..."
  static std::string listNames(std::optional<Architecture> only = {});
  /// The least capable CPU of the host's architecture.
  static const Cpu &baseline();
  /// Null if unknown. "host" is the best one that this machine can run, which
  /// asks for `halfDot` only if the model `usesHalves`.
  static const Cpu *find(StringRef name, bool usesHalves = false);
};

} // namespace oc
