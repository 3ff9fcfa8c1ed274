#include "provider/cache/Folders.h"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

namespace oc::provider {

static fs::path pathInEnvironment(const char *variable) {
  const char *value = std::getenv(variable);
  return value ? value : "";
}

static fs::path findHome() {
  if (const char *home = std::getenv("HOME"))
    return home;
  passwd entry{}, *user = nullptr;
  char texts[4096];
  getpwuid_r(getuid(), &entry, texts, sizeof texts, &user);
  return user ? user->pw_dir : "";
}

static bool isWritable(const fs::path &folder) {
  return access(folder.c_str(), W_OK | X_OK) == 0;
}

/// Anyone can make a folder of the usual name, and the cache holds code.
static fs::path findTemporaryFolder() {
  fs::path parent = pathInEnvironment("TMPDIR");
  parent = isWritable(parent) ? fs::absolute(parent) : "/tmp";
  fs::path folder = parent / ("onnx-compile-" + std::to_string(geteuid()));
  if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST)
    failOn(folder, "cannot make a folder");
  struct stat status{};
  if (lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
      status.st_uid == geteuid() && !(status.st_mode & (S_IRWXG | S_IRWXO)))
    return folder;
  static const TemporaryFolder ownFolder(parent);
  return ownFolder.path;
}

std::vector<fs::path> findCacheFolders() {
  if (fs::path chosen = pathInEnvironment("ONNX_COMPILE_CACHE");
      !chosen.empty())
    return {fs::absolute(chosen)};
  fs::path base = pathInEnvironment("XDG_CACHE_HOME");
  fs::path usual =
      (base.empty() ? findHome() / ".cache" : base) / "onnx-compile/models";
  // Without a home the path is relative, and the current folder is not trusted.
  if (usual.is_relative())
    return {findTemporaryFolder()};
  std::error_code error;
  fs::create_directories(usual, error);
  if (!error && isWritable(usual))
    return {usual};
  try {
    return {findTemporaryFolder(), usual};
  } catch (const fs::filesystem_error &) {
    return {usual};
  }
}

} // namespace oc::provider
