// The folder of compiled models, which Python's sessions use too.
//
// The rules are those of `python/onnx_compile/_cache.py`: an entry's name
// starts with a digest, it appears whole by a rename, and it may vanish at any
// time. Readers take no lock, and treat whatever is wrong with an entry as a
// miss.
//
//   KEY/           `model.so`, and its digest
//   KEY.refusal    why the compiler refuses that model
//   KEY.operators  what the compiler with that digest supports
//   KEY.digest     the digest of the file with that inode, size and times

#pragma once

#include "onnx_compile/session.h"
#include "provider/cache/Files.h"

#include <optional>

namespace oc::provider {

class Cache {
public:
  static constexpr std::string_view libraryFile = "model.so";

  /// The environment decides its folder and its size.
  Cache();

  std::optional<std::string> recall(const std::string &name) const;
  void store(const std::string &name, const std::string &text);

  std::optional<onnx_compile::Model> findLibrary(const std::string &key);
  /// Loads the `libraryFile` in `built`, and moves that folder in.
  onnx_compile::Model addLibrary(const std::string &key, const fs::path &built);

  /// Reads a file only once. Nothing may write to it through a memory map.
  std::string digestOf(const fs::path &file);
  /// Where entries are made.
  TemporaryFolder makeScratch() const;
  /// Keeps others from making the entry at the same time.
  LockedFile lock(const std::string &key) const;
  void makeRoom();

private:
  /// The entry's path. It then counts as recently used.
  fs::path use(const std::string &name) const;
  const fs::path &ownFolder() const { return folders.front(); }

  std::vector<fs::path> folders;
  uint64_t room;
};

} // namespace oc::provider
