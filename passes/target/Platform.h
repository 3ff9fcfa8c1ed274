// The architecture and the operating system that a library is made for.

#pragma once

#include "dialects/Namespaces.h"

#include "llvm/ADT/StringRef.h"

namespace oc {

enum class Architecture : uint8_t { X86, AArch64, Wasm };

/// What gives a library its memory, threads and libm.
enum class System : uint8_t { Glibc, Musl, Windows, WasmHost };

struct Platform {
  /// The value of `--target`, and LLVM's spelling.
  StringRef name, triple;
  Architecture architecture;
  System system;
  /// The value of `--cpu` that stands for "host" if the build machine's own CPU
  /// says nothing about this platform's.
  StringRef usualCpus;

  bool isX86() const { return architecture == Architecture::X86; }
  bool isWasm() const { return architecture == Architecture::Wasm; }

  /// "x86_64-linux-gnu, aarch64-linux-gnu, ..."
  static std::string listNames();
  static const Platform &host();
  /// The one that a CPU implies.
  static const Platform &usualFor(Architecture architecture);
  /// The one that `triple` means, however that is spelled, or null.
  static const Platform *find(StringRef triple);
};

} // namespace oc
