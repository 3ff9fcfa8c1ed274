// The architecture and the operating system that a library is made for.

#pragma once

#include "dialects/Namespaces.h"

#include "llvm/ADT/StringRef.h"

#include <optional>

namespace oc {

struct Platform {
  /// In LLVM's spelling.
  StringRef triple;

  bool operator==(const Platform &) const = default;
  bool isX86() const { return triple.starts_with("x86"); }
  bool isHost() const;

  /// The one that `triple` means, however that is spelled, if it is supported.
  static std::optional<Platform> find(StringRef triple);
};

constexpr Platform x86Linux{"x86_64-unknown-linux-gnu"},
    aarch64Linux{"aarch64-unknown-linux-gnu"};

} // namespace oc
