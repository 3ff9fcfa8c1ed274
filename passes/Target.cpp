#include "passes/Target.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/TargetParser/Host.h"

namespace oc {

constexpr StringLiteral x86 = "x86_64-unknown-linux-gnu";

/// Each CPU has all the features of those before it.
constexpr Target targets[] = {
    {.name = "x86-64",
     .triple = x86,
     .requiredFeatures = "sse2",
     .vectorBytes = 16,
     .hasFma = false,
     .hasF16Conversions = false,
     .accumulators = 8,
     .tileVectors = 2,
     .residentBytes = 64 << 10},
    {.name = "x86-64-v2",
     .triple = x86,
     .requiredFeatures = "sse4.2 ssse3 popcnt cx16",
     .vectorBytes = 16,
     .hasFma = false,
     .hasF16Conversions = false,
     .accumulators = 8,
     .tileVectors = 2,
     .residentBytes = 64 << 10},
    {.name = "x86-64-v3",
     .triple = x86,
     .requiredFeatures = "avx2 fma f16c bmi bmi2 lzcnt movbe",
     .vectorBytes = 32,
     .hasFma = true,
     .hasF16Conversions = true,
     .accumulators = 12,
     .tileVectors = 2,
     .residentBytes = 128 << 10},
    {.name = "x86-64-v4",
     .triple = x86,
     .requiredFeatures = "avx512f avx512bw avx512cd avx512dq avx512vl",
     .vectorBytes = 64,
     .hasFma = true,
     .hasF16Conversions = true,
     .accumulators = 24,
     .tileVectors = 4,
     .residentBytes = 256 << 10},
};

std::string Target::listNames() {
  return llvm::join(llvm::map_range(targets, std::mem_fn(&Target::name)), ", ");
}

const Target &Target::baseline() { return targets[0]; }

static const Target &hostTarget() {
  llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  const Target *best = &Target::baseline();
  for (const Target &target : targets) {
    for (StringRef feature : llvm::split(target.requiredFeatures, ' '))
      if (!features.lookup(feature))
        return *best;
    best = &target;
  }
  return *best;
}

bool Target::runsOnHost() const { return this <= &hostTarget(); }

const Target *Target::find(StringRef name) {
  if (name == "host")
    return &hostTarget();
  const Target *found = std::ranges::find(targets, name, &Target::name);
  return found == std::end(targets) ? nullptr : found;
}

} // namespace oc
