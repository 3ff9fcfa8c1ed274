#include "passes/target/Cpu.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/TargetParser/Host.h"

namespace oc {

/// A CPU that has all that `base` has, and more.
static constexpr Cpu extend(Cpu base, StringRef name, StringRef llvmName,
                            StringRef features, StringRef byteDot = "",
                            StringRef signedByteDot = "") {
  base.name = name;
  base.llvmName = llvmName;
  base.features = features;
  base.byteDot = byteDot;
  base.signedByteDot = signedByteDot;
  return base;
}

/// As measured on a Zen 5.
static constexpr Cpu withWideCaches(Cpu cpu) {
  cpu.slabBytes = 32 << 10;
  cpu.streams = 1;
  cpu.streamAheadBytes = 4096;
  return cpu;
}

static constexpr Cpu withHalves(Cpu cpu, StringRef name, StringRef features,
                                StringRef halfDot) {
  cpu.name = name;
  cpu.features = features;
  cpu.halfDot = halfDot;
  return cpu;
}

constexpr Cpu sse2{.name = "x86-64",
                   .architecture = Architecture::X86,
                   .llvmName = "x86-64",
                   .features = "+sse2",
                   .vectorBytes = 16,
                   .hasFma = false,
                   .hasF16Conversions = false,
                   .pairDot = "llvm.x86.sse2.pmadd.wd",
                   .accumulators = 8,
                   .tileVectors = 2,
                   .residentBytes = 64 << 10};
constexpr Cpu avx2{.name = "x86-64-v3",
                   .architecture = Architecture::X86,
                   .llvmName = "x86-64-v3",
                   .features = "+avx2,+fma,+f16c,+bmi,+bmi2,+lzcnt,+movbe",
                   .vectorBytes = 32,
                   .hasFma = true,
                   .hasF16Conversions = true,
                   .pairDot = "llvm.x86.avx2.pmadd.wd",
                   .bytePairDot = "llvm.x86.avx2.pmadd.ub.sw",
                   .repairsSaturation = true,
                   .permute = "llvm.x86.avx2.permps",
                   .permutedElements = 32,
                   .accumulators = 12,
                   .tileVectors = 2,
                   .residentBytes = 128 << 10,
                   .skipsZeros = true};
constexpr Cpu avx512{.name = "x86-64-v4",
                     .architecture = Architecture::X86,
                     .llvmName = "x86-64-v4",
                     .features =
                         "+avx512f,+avx512bw,+avx512cd,+avx512dq,+avx512vl",
                     .vectorBytes = 64,
                     .hasFma = true,
                     .hasF16Conversions = true,
                     .pairDot = "llvm.x86.avx512.pmaddw.d.512",
                     .bytePairDot = "llvm.x86.avx512.pmaddubs.w.512",
                     .permute = "llvm.x86.avx512.permvar.sf.512",
                     .pairPermute = "llvm.x86.avx512.vpermi2var.ps.512",
                     .permutedElements = 256,
                     .scale = "llvm.x86.avx512.mask.scalef.ps.512",
                     .accumulators = 24,
                     .tileVectors = 4,
                     .residentBytes = 256 << 10,
                     .copiesLines = true,
                     .skipsZeros = true};
constexpr Cpu neon{.name = "armv8-a",
                   .architecture = Architecture::AArch64,
                   .llvmName = "generic",
                   .features = "+neon",
                   .vectorBytes = 16,
                   .hasFma = true,
                   .hasF16Conversions = true,
                   .accumulators = 20,
                   .tileVectors = 4,
                   .residentBytes = 128 << 10};
/// Most hosts run it with the 16 registers of x86, of which they keep two.
constexpr Cpu wasm{.name = "wasm-simd",
                   .architecture = Architecture::Wasm,
                   .llvmName = "mvp",
                   .features = "+simd128,+bulk-memory,+bulk-memory-opt,"
                               "+nontrapping-fptoint,+sign-ext",
                   .vectorBytes = 16,
                   .hasFma = false,
                   .hasF16Conversions = false,
                   .pairDot = "llvm.wasm.dot",
                   .accumulators = 8,
                   .tileVectors = 2,
                   .residentBytes = 128 << 10};
constexpr Cpu relaxedWasm = [] {
  Cpu cpu = extend(wasm, "wasm-relaxed-simd", wasm.llvmName,
                   "+simd128,+relaxed-simd,+bulk-memory,+bulk-memory-opt,"
                   "+nontrapping-fptoint,+sign-ext");
  cpu.looseFma = "llvm.wasm.relaxed.madd";
  return cpu;
}();
constexpr Cpu avx512Vnni = withWideCaches(
    extend(avx512, "x86-64-v4-vnni", avx512.llvmName,
           "+avx512bw,+avx512vl,+avx512vnni", "llvm.x86.avx512.vpdpbusd.512"));
constexpr Cpu neonI8mm = extend(neon, "armv8-a-i8mm", neon.llvmName,
                                "+neon,+i8mm", "llvm.aarch64.neon.usdot");

/// Of those that a machine can run, the last is the best.
constexpr Cpu targets[] = {
    sse2,
    extend(sse2, "x86-64-v2", "x86-64-v2", "+sse4.2,+ssse3,+popcnt,+cx16"),
    avx2,
    extend(avx2, "x86-64-v3-vnni", avx2.llvmName, "+avx2,+avxvnni",
           "llvm.x86.avx512.vpdpbusd.256"),
    avx512,
    avx512Vnni,
    withHalves(avx512Vnni, "x86-64-v4-bf16",
               "+avx512bw,+avx512vl,+avx512vnni,+avx512bf16",
               "llvm.x86.avx512bf16.dpbf16ps.512"),
    neon,
    extend(neon, "armv8-a-dotprod", neon.llvmName, "+neon,+dotprod", "",
           "llvm.aarch64.neon.sdot"),
    neonI8mm,
    withHalves(neonI8mm, "armv8-a-bf16", "+neon,+i8mm,+bf16",
               "llvm.aarch64.neon.bfdot"),
    wasm,
    relaxedWasm,
};

std::string Cpu::listNames(std::optional<Architecture> only) {
  SmallVector<StringRef> names;
  for (const Cpu &cpu : targets)
    if (only.value_or(cpu.architecture) == cpu.architecture)
      names.push_back(cpu.name);
  return llvm::join(names, ", ");
}

bool Cpu::runsOnHost() const {
  static const llvm::StringMap<bool> host = llvm::sys::getHostCPUFeatures();
  return architecture == Platform::host().architecture &&
         llvm::all_of(llvm::split(features, ','), [](StringRef feature) {
           return host.lookup(feature.drop_front());
         });
}

const Cpu &Cpu::baseline() {
  return *std::ranges::find(targets, Platform::host().architecture,
                            &Cpu::architecture);
}

const Cpu *Cpu::find(StringRef name, bool usesHalves) {
  for (const Cpu &target : llvm::reverse(targets))
    if (name == "host"
            ? target.runsOnHost() && (usesHalves || target.halfDot.empty())
            : name == target.name)
      return &target;
  return nullptr;
}

} // namespace oc
