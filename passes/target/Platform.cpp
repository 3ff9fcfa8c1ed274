#include "passes/target/Platform.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"

namespace oc {

using llvm::Triple;

/// An architecture's first is the usual one.
constexpr Platform platforms[] = {
    {"x86_64-linux-gnu", "x86_64-unknown-linux-gnu", Architecture::X86,
     System::Glibc, "x86-64"},
    {"aarch64-linux-gnu", "aarch64-unknown-linux-gnu", Architecture::AArch64,
     System::Glibc, "armv8-a"},
    {"x86_64-linux-musl", "x86_64-unknown-linux-musl", Architecture::X86,
     System::Musl, "x86-64"},
    {"aarch64-linux-musl", "aarch64-unknown-linux-musl", Architecture::AArch64,
     System::Musl, "armv8-a"},
    {"x86_64-windows", "x86_64-pc-windows-msvc", Architecture::X86,
     System::Windows, "x86-64-v2,x86-64-v3,x86-64-v4-vnni"},
    {"wasm32", "wasm32-unknown-unknown", Architecture::Wasm, System::WasmHost,
     "wasm-simd"},
};

static std::optional<System> systemOf(const Triple &triple) {
  if (triple.isWasm())
    return triple.getOSName().empty() || triple.getOSName() == "unknown"
               ? std::optional(System::WasmHost)
               : std::nullopt;
  // A DLL serves Microsoft's compiler and MinGW alike.
  if (triple.isWindowsMSVCEnvironment() || triple.isWindowsGNUEnvironment())
    return System::Windows;
  if (triple.isOSLinux() && triple.getEnvironment() == Triple::Musl)
    return System::Musl;
  if (triple.isOSLinux() &&
      (!triple.hasEnvironment() || triple.getEnvironment() == Triple::GNU))
    return System::Glibc;
  return std::nullopt;
}

std::string Platform::listNames() {
  return llvm::join(llvm::map_range(platforms, std::mem_fn(&Platform::name)),
                    ", ");
}

const Platform &Platform::host() {
  static const Platform *const found = find(llvm::sys::getProcessTriple());
  return *found;
}

const Platform &Platform::usualFor(Architecture architecture) {
  return *std::ranges::find(platforms, architecture, &Platform::architecture);
}

const Platform *Platform::find(StringRef triple) {
  Triple given(Triple::normalize(triple));
  for (const Platform &platform : platforms)
    if (Triple(platform.triple).getArch() == given.getArch() &&
        platform.system == systemOf(given))
      return &platform;
  return nullptr;
}

} // namespace oc
