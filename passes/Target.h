// What the code generator knows about a CPU, and the numbers it is tuned by.

#pragma once

#include "dialects/Namespaces.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace oc {

struct Target {
  /// LLVM's name for the CPU, which is also the value of `--cpu`.
  StringRef name;
  StringRef triple;
  /// The features by which a host is known to be at least this CPU.
  StringRef requiredFeatures;

  int64_t vectorBytes;
  bool hasFma;
  bool hasF16Conversions;

  /// The registers that hold a tile's sums. The others hold a row of the right
  /// operand and an element of the left one.
  int64_t accumulators;
  /// The most vectors in a row of a tile. Wide tiles need fewer rows, and many
  /// rows a multiple of 4 KiB apart evict each other from the L1 cache.
  int64_t tileVectors;
  /// The bytes of one operand that can stay in the L2 cache while the other one
  /// streams through: a quarter of the smallest such cache that is common.
  int64_t residentBytes;

  /// The columns in a panel of packed weights: a cache line of f32. It is the
  /// same on all CPUs, so that their code can share one copy of the weights.
  static constexpr int64_t panelWidth = 16;
  static constexpr int64_t cacheLineBytes = 64;
  /// Each row of a tile needs a general register for its address.
  static constexpr int64_t maxTileRows = 12;
  /// Enough elements for a task to outweigh finding its place in the tensor.
  static constexpr int64_t taskElements = 4096;
  /// Longer sums are added in runs of this length, to limit rounding error.
  static constexpr int64_t sumRunLength = 256;
  /// Caps a kernel's size, and so its register pressure and compile time.
  static constexpr int64_t maxKernelOps = 48;

  bool runsOnHost() const;

  /// "x86-64, x86-64-v2, ..."
  static std::string listNames();
  /// The least capable CPU of the host's architecture.
  static const Target &baseline();
  /// Null if unknown. "host" is the best one that this machine can run.
  static const Target *find(StringRef name);
};

} // namespace oc
