// SHA-256, as in FIPS 180-4. The libraries that have it would bring their
// symbols and their state into the user's process.

#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace oc::provider {

class Sha256 {
public:
  /// `usesExtensions` allows the CPU's own instructions for it, if it has them.
  explicit Sha256(bool usesExtensions = true);

  void add(std::string_view bytes);
  /// The digest in hexadecimal. Nothing can be added afterwards.
  std::string finish();

  static std::string of(std::string_view bytes);
  static bool isDigest(std::string_view text);

private:
  std::array<uint32_t, 8> state;
  void (*compress)(std::array<uint32_t, 8> &state, const char *block);
  /// The start of a block that is not yet full.
  std::string pending;
  uint64_t length = 0;
};

} // namespace oc::provider
