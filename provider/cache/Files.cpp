#include "provider/cache/Files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <fstream>

namespace oc::provider {

void failOn(const fs::path &path, const char *action) {
  throw fs::filesystem_error(action, path, {errno, std::generic_category()});
}

std::string readFile(const fs::path &path) {
  std::ifstream file(path, std::ios::binary);
  if (!file)
    failOn(path, "cannot read");
  return {std::istreambuf_iterator(file), {}};
}

void writeFile(const fs::path &path, std::span<const std::string_view> pieces) {
  std::ofstream file(path, std::ios::binary);
  for (std::string_view piece : pieces)
    file << piece;
  file.close();
  if (!file)
    failOn(path, "cannot write");
}

TemporaryFolder::TemporaryFolder(const fs::path &parent) {
  std::string name = parent / "onnx-compile-XXXXXX";
  if (!mkdtemp(name.data()))
    failOn(parent, "cannot make a folder");
  path = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

LockedFile::LockedFile(const fs::path &path)
    : descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  if (descriptor < 0)
    failOn(path, "cannot open");
  while (flock(descriptor, LOCK_EX) != 0) {
    if (errno != EINTR) {
      close(descriptor);
      failOn(path, "cannot lock");
    }
  }
}

LockedFile::~LockedFile() {
  flock(descriptor, LOCK_UN); // A fork may have the file open too.
  close(descriptor);
}

} // namespace oc::provider
