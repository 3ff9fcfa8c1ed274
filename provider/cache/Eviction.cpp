#include "provider/cache/Eviction.h"

#include "provider/cache/Sha256.h"

#include <algorithm>
#include <charconv>
#include <optional>
#include <vector>

namespace oc::provider {

/// Of the room. The rest lets many entries in before the next scan.
constexpr double shareToKeep = 0.9;
constexpr uint64_t diskBlockBytes = 4096;
constexpr std::chrono::hours scratchLifetime(24);

namespace {
/// The running total, which nobody else can change while this exists.
class Total {
public:
  explicit Total(const fs::path &folder) : path(folder / "bytes"), lock(path) {}

  /// Nothing until a scan has found it, and if its file is damaged.
  std::optional<uint64_t> get() const {
    std::string text = readFile(path);
    const char *end = text.data() + text.size();
    uint64_t bytes = 0;
    auto parsed = std::from_chars(text.data(), end, bytes);
    if (parsed.ec != std::errc() || parsed.ptr != end)
      return std::nullopt;
    return bytes;
  }
  void set(uint64_t bytes) { writeFile(path, std::to_string(bytes)); }

private:
  fs::path path;
  LockedFile lock;
};

struct Entry {
  fs::file_time_type lastUse;
  uint64_t bytes;
  fs::path path;
};
} // namespace

/// Any entry may vanish while it is looked at, so errors are ignored here.
static uint64_t diskBytes(const fs::path &entry) {
  std::error_code error;
  uint64_t size = fs::file_size(entry, error);
  uint64_t bytes = std::max(error ? 0 : size, diskBlockBytes);
  for (const fs::path &file : fs::directory_iterator(entry, error))
    bytes += diskBytes(file);
  return bytes;
}

void countEntry(const fs::path &entry) {
  Total total(entry.parent_path());
  if (std::optional<uint64_t> bytes = total.get())
    total.set(*bytes + diskBytes(entry));
}

static std::vector<Entry> listNewestFirst(const fs::path &folder) {
  std::vector<Entry> entries;
  for (const fs::path &path : fs::directory_iterator(folder)) {
    std::error_code error;
    fs::file_time_type lastUse = fs::last_write_time(path, error);
    if (!error && Sha256::isDigest(path.stem().native()))
      entries.push_back({lastUse, diskBytes(path), path});
  }
  std::ranges::sort(entries, std::greater(), &Entry::lastUse);
  return entries;
}

void evictBeyond(const fs::path &folder, uint64_t room) {
  std::optional<uint64_t> before = Total(folder).get();
  if (before && *before <= room)
    return;
  std::vector<Entry> entries = listNewestFirst(folder);
  uint64_t found = 0, kept = 0, limit = room;
  for (const Entry &entry : entries)
    found += entry.bytes;
  for (const Entry &entry : entries) {
    std::error_code ignored;
    if (kept + entry.bytes > limit) {
      fs::remove_all(entry.path, ignored);
      continue;
    }
    kept += entry.bytes;
    // The newest library may take all the room.
    if (found > room && fs::is_directory(entry.path, ignored))
      limit = uint64_t(double(room) * shareToKeep);
  }
  // Others may have added entries during the scan.
  Total total(folder);
  uint64_t now = total.get().value_or(0);
  total.set(kept + now - std::min(now, before.value_or(0)));
}

void removeStaleScratch(const fs::path &scratch) {
  auto oldest = fs::file_time_type::clock::now() - scratchLifetime;
  for (const fs::path &path : fs::directory_iterator(scratch))
    if (std::error_code error;
        fs::last_write_time(path, error) < oldest && !error)
      fs::remove_all(path, error);
}

} // namespace oc::provider
