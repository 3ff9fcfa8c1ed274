// Files as the cache uses them. A failure is a `fs::filesystem_error`.

#pragma once

#include <filesystem>
#include <span>
#include <string>

namespace oc::provider {

namespace fs = std::filesystem;

/// Throws the failure that `errno` holds.
[[noreturn]] void failOn(const fs::path &path, const char *action);

std::string readFile(const fs::path &path);
void writeFile(const fs::path &path, std::span<const std::string_view> pieces);
inline void writeFile(const fs::path &path, std::string_view bytes) {
  writeFile(path, std::span(&bytes, 1));
}

/// A new folder that only this user can enter, and that goes with the object.
struct TemporaryFolder {
  explicit TemporaryFolder(const fs::path &parent);
  TemporaryFolder(const TemporaryFolder &) = delete;
  ~TemporaryFolder();

  fs::path path;
};

/// Other threads and processes that lock the file wait while this exists.
class LockedFile {
public:
  explicit LockedFile(const fs::path &path);
  LockedFile(const LockedFile &) = delete;
  ~LockedFile();

private:
  int descriptor;
};

} // namespace oc::provider
