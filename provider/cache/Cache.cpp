#include "provider/cache/Cache.h"

#include "provider/cache/Eviction.h"
#include "provider/cache/Folders.h"
#include "provider/cache/Sha256.h"

#include <fcntl.h>

#include <charconv>
#include <format>
#include <sstream>
#include <thread>

namespace oc::provider {

using namespace std::chrono_literals;
using onnx_compile::Model;

constexpr uint64_t defaultRoom = uint64_t(4) << 30;

static uint64_t readRoom() {
  const char *given = std::getenv("ONNX_COMPILE_CACHE_BYTES");
  std::istringstream words(given ? given : "");
  std::string word;
  if (!(words >> word))
    return defaultRoom;
  const char *end = word.data() + word.size();
  uint64_t room = UINT64_MAX; // It stays for a number that is even larger.
  if (std::from_chars(word.data(), end, room).ptr != end || words >> word)
    throw onnx_compile::Error(std::format(
        "ONNX_COMPILE_CACHE_BYTES is '{}', but must be a number of bytes",
        given));
  return room;
}

Cache::Cache() : folders(findCacheFolders()), room(readRoom()) {}

fs::path Cache::use(const std::string &name) const {
  for (const fs::path &folder : folders) {
    fs::path entry = folder / name;
    if (std::error_code error; fs::exists(entry, error)) {
      utimensat(AT_FDCWD, entry.c_str(), nullptr, 0);
      return entry;
    }
  }
  return ownFolder() / name;
}

/// A text is stored after its own digest, which shows any damage.
std::optional<std::string> Cache::recall(const std::string &name) const {
  std::ifstream file(use(name), std::ios::binary);
  std::string digest;
  std::ostringstream text;
  if (std::getline(file, digest) && text << file.rdbuf() &&
      digest == Sha256::of(text.view()))
    return text.str();
  return std::nullopt;
}

void Cache::store(const std::string &name, const std::string &text) {
  TemporaryFolder scratch = makeScratch();
  writeFile(scratch.path / name, Sha256::of(text) + "\n" + text);
  fs::rename(scratch.path / name, ownFolder() / name);
  countEntry(ownFolder() / name);
}

std::optional<Model> Cache::findLibrary(const std::string &key) {
  fs::path entry = use(key);
  try {
    if (readFile(entry / "digest") != digestOf(entry / libraryFile))
      return std::nullopt;
    return Model::load(entry / libraryFile);
  } catch (const std::runtime_error &) {
    return std::nullopt;
  }
}

Model Cache::addLibrary(const std::string &key, const fs::path &built) {
  Model model = Model::load(built / libraryFile);
  writeFile(built / "digest", digestOf(built / libraryFile));
  fs::path entry = ownFolder() / key;
  std::error_code error;
  fs::remove_all(entry, error);
  fs::rename(built, entry, error);
  if (!error)
    countEntry(entry);
  return model;
}

namespace {
/// Tells, without reading a file again, that it has not changed.
struct Stamp {
  explicit Stamp(const fs::path &file) {
    struct stat s{};
    if (stat(file.c_str(), &s) != 0)
      failOn(file, "cannot read");
    text = std::format("{} {} {} {}.{} {}.{}", s.st_dev, s.st_ino, s.st_size,
                       s.st_mtim.tv_sec, s.st_mtim.tv_nsec, s.st_ctim.tv_sec,
                       s.st_ctim.tv_nsec);
    changed = 1s * s.st_ctim.tv_sec + 1ns * s.st_ctim.tv_nsec;
  }

  /// A second change within a tick of the file system's clock would not show.
  void outwaitTick() const {
    std::chrono::nanoseconds tick = changed % 1s == 0s ? 2s : 20ms;
    auto age = std::chrono::system_clock::now().time_since_epoch() - changed;
    std::this_thread::sleep_for(std::min(tick, tick - age));
  }

  std::string text;
  std::chrono::nanoseconds changed;
};
} // namespace

static std::string hashFile(const fs::path &path) {
  std::ifstream file(path, std::ios::binary);
  std::vector<char> buffer(1 << 16);
  Sha256 hash;
  while (file.read(buffer.data(), std::ssize(buffer)).gcount() > 0)
    hash.add({buffer.data(), size_t(file.gcount())});
  if (!file.eof())
    failOn(path, "cannot read");
  return hash.finish();
}

std::string Cache::digestOf(const fs::path &file) {
  Stamp stamp(file);
  std::string name = Sha256::of(stamp.text) + ".digest";
  if (std::optional<std::string> known = recall(name))
    return *known;
  // In this order, a write either is in the digest or changes the stamp.
  stamp.outwaitTick();
  std::string digest = hashFile(file);
  try {
    if (Stamp(file).text == stamp.text)
      store(name, digest);
  } catch (const fs::filesystem_error &) {
    // A cache that cannot be written still serves what it has.
  }
  return digest;
}

TemporaryFolder Cache::makeScratch() const {
  fs::path scratch = ownFolder() / "scratch";
  fs::create_directories(scratch);
  removeStaleScratch(scratch);
  return TemporaryFolder(scratch);
}

LockedFile Cache::lock(const std::string &key) const {
  fs::create_directories(ownFolder());
  return LockedFile(ownFolder() / (key.substr(0, 2) + ".lock"));
}

void Cache::makeRoom() { evictBeyond(ownFolder(), room); }

} // namespace oc::provider
