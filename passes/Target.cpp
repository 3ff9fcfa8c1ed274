#include "passes/Target.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

namespace oc {

/// A CPU that has all that `base` has, and more.
static constexpr Target extend(Target base, StringRef name, StringRef cpu,
                               StringRef features, StringRef byteDot = "") {
  base.name = name;
  base.cpu = cpu;
  base.features = features;
  base.byteDot = byteDot;
  return base;
}

constexpr Target sse2{.name = "x86-64",
                      .triple = "x86_64-unknown-linux-gnu",
                      .cpu = "x86-64",
                      .features = "+sse2",
                      .vectorBytes = 16,
                      .hasFma = false,
                      .hasF16Conversions = false,
                      .pairDot = "llvm.x86.sse2.pmadd.wd",
                      .accumulators = 8,
                      .tileVectors = 2,
                      .residentBytes = 64 << 10};
constexpr Target avx2{.name = "x86-64-v3",
                      .triple = sse2.triple,
                      .cpu = "x86-64-v3",
                      .features = "+avx2,+fma,+f16c,+bmi,+bmi2,+lzcnt,+movbe",
                      .vectorBytes = 32,
                      .hasFma = true,
                      .hasF16Conversions = true,
                      .pairDot = "llvm.x86.avx2.pmadd.wd",
                      .bytePairDot = "llvm.x86.avx2.pmadd.ub.sw",
                      .repairsSaturation = true,
                      .accumulators = 12,
                      .tileVectors = 2,
                      .residentBytes = 128 << 10};
constexpr Target avx512{.name = "x86-64-v4",
                        .triple = sse2.triple,
                        .cpu = "x86-64-v4",
                        .features =
                            "+avx512f,+avx512bw,+avx512cd,+avx512dq,+avx512vl",
                        .vectorBytes = 64,
                        .hasFma = true,
                        .hasF16Conversions = true,
                        .pairDot = "llvm.x86.avx512.pmaddw.d.512",
                        .bytePairDot = "llvm.x86.avx512.pmaddubs.w.512",
                        .accumulators = 24,
                        .tileVectors = 4,
                        .residentBytes = 256 << 10};
constexpr Target neon{.name = "armv8-a",
                      .triple = "aarch64-unknown-linux-gnu",
                      .cpu = "generic",
                      .features = "+neon",
                      .vectorBytes = 16,
                      .hasFma = true,
                      .hasF16Conversions = true,
                      .accumulators = 20,
                      .tileVectors = 4,
                      .residentBytes = 128 << 10};

/// Of those that a machine can run, the last is the best.
constexpr Target targets[] = {
    sse2,
    extend(sse2, "x86-64-v2", "x86-64-v2", "+sse4.2,+ssse3,+popcnt,+cx16"),
    avx2,
    extend(avx2, "x86-64-v3-vnni", avx2.cpu, "+avx2,+avxvnni",
           "llvm.x86.avx512.vpdpbusd.256"),
    avx512,
    extend(avx512, "x86-64-v4-vnni", avx512.cpu,
           "+avx512bw,+avx512vl,+avx512vnni", "llvm.x86.avx512.vpdpbusd.512"),
    neon,
    extend(neon, "armv8-a-i8mm", neon.cpu, "+neon,+i8mm",
           "llvm.aarch64.neon.usdot"),
};

std::string Target::listNames() {
  return llvm::join(llvm::map_range(targets, std::mem_fn(&Target::name)), ", ");
}

bool Target::hasHostArchitecture() const {
  return llvm::Triple(triple).getArch() ==
         llvm::Triple(llvm::sys::getProcessTriple()).getArch();
}

bool Target::runsOnHost() const {
  static const llvm::StringMap<bool> host = llvm::sys::getHostCPUFeatures();
  return hasHostArchitecture() &&
         llvm::all_of(llvm::split(features, ','), [](StringRef feature) {
           return host.lookup(feature.drop_front());
         });
}

const Target &Target::baseline() {
  return *llvm::find_if(targets, std::mem_fn(&Target::hasHostArchitecture));
}

const Target *Target::find(StringRef name) {
  for (const Target &target : llvm::reverse(targets))
    if (name == "host" ? target.runsOnHost() : name == target.name)
      return &target;
  return nullptr;
}

/// The least capable CPU for `triple`, however that is spelled, or null.
static const Target *baselineFor(StringRef triple) {
  llvm::Triple given(llvm::Triple::normalize(triple));
  if (!given.isOSLinux() ||
      (given.hasEnvironment() && given.getEnvironment() != llvm::Triple::GNU))
    return nullptr;
  const Target *found = llvm::find_if(targets, [&](const Target &target) {
    return llvm::Triple(target.triple).getArch() == given.getArch();
  });
  return found == std::end(targets) ? nullptr : found;
}

llvm::Expected<SmallVector<const Target *>> Target::choose(StringRef triple,
                                                           StringRef names) {
  const Target *least = baselineFor(triple);
  if (!least && !triple.empty())
    return llvm::createStringError(
        "unknown target '" + triple +
        "'; choose x86_64-linux-gnu or aarch64-linux-gnu");
  SmallVector<const Target *> chosen;
  for (StringRef name : llvm::split(names, ',')) {
    name = name.trim();
    const Target *target =
        name == "host" && least && !least->hasHostArchitecture() ? least
                                                                 : find(name);
    if (!target)
      return llvm::createStringError("unknown CPU '" + name +
                                     "'; choose host, " + listNames());
    least = least ? least : target;
    if (target->triple != least->triple)
      return llvm::createStringError("CPU '" + name + "' is not one for " +
                                     least->triple);
    chosen.push_back(target);
  }
  llvm::sort(chosen);
  chosen.erase(llvm::unique(chosen), chosen.end());
  return chosen;
}

} // namespace oc
