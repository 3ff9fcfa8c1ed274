// What the code generator knows about a CPU, and the numbers it is tuned by.

#pragma once

#include "dialects/Namespaces.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace oc {

struct Target {
  /// The value of `--cpu`.
  StringRef name;
  /// LLVM's names. A host that has the features is at least this CPU.
  StringRef triple, cpu, features;

  int64_t vectorBytes;
  bool hasFma;
  bool hasF16Conversions;
  /// The intrinsics, if any, that add up the products in a 32-bit word: of two
  /// pairs of 16 bits, and of four bytes.
  StringRef pairDot, byteDot;
  /// The same for two pairs of bytes in 16 bits, which saturates.
  StringRef bytePairDot;
  /// If set, that is used for any weights, and what it loses is added later.
  /// The wider a tile is, the more of its steps need that.
  bool repairsSaturation = false;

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
  /// The bytes of one operand that can stay in the L1 cache.
  static constexpr int64_t nearBytes = 16 << 10;
  /// Bytes are multiplied a word at a time, on all CPUs.
  static constexpr int64_t wordBytes = 4;
  /// Up to this many columns, a product's vectors run along its depth.
  static constexpr int64_t maxDotColumns = 6;
  /// A stencil's pixels that are computed together: enough to hide the latency
  /// of two multipliers.
  static constexpr int64_t maxRunLength = 8;
  /// A stencil unrolls a row of its window.
  static constexpr int64_t maxStencilTaps = 32;
  /// With this few channels, as a picture has, a convolution's input is not
  /// worth making channels-last, and testing each tap costs as much as using
  /// it.
  static constexpr int64_t maxPictureChannels = 4;
  /// Each row of a tile needs a general register for its address.
  static constexpr int64_t maxTileRows = 12;
  /// Enough elements for a task to outweigh finding its place in the tensor.
  static constexpr int64_t taskElements = 4096;
  /// Longer sums are added in runs of this length, to limit rounding error.
  static constexpr int64_t sumRunLength = 256;
  /// A product's sums over more terms than the first of these are set aside
  /// after each run of the second, for the same reason.
  static constexpr int64_t longSumLength = 8192, longSumRunLength = 1024;
  /// Caps a kernel's size, and so its register pressure and compile time.
  static constexpr int64_t maxKernelOps = 48;

  bool isX86() const { return triple.starts_with("x86"); }

  bool hasHostArchitecture() const;
  bool runsOnHost() const;

  /// "x86-64, x86-64-v2, ..."
  static std::string listNames();
  /// The least capable CPU of the host's architecture.
  static const Target &baseline();
  /// Null if unknown. "host" is the best one that this machine can run.
  static const Target *find(StringRef name);
  /// What `--target` and the list in `--cpu` ask for, with the best one last.
  static llvm::Expected<SmallVector<const Target *>> choose(StringRef triple,
                                                            StringRef names);
};

} // namespace oc
