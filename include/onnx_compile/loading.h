// How `session.h` loads a library on each system.

#pragma once

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <string>
#include <system_error>

#ifdef _WIN32
// These agree with <windows.h>, whose macros a program may not want.
struct HINSTANCE__;
extern "C" {
__declspec(dllimport) HINSTANCE__ *LoadLibraryW(const wchar_t *);
__declspec(dllimport) int FreeLibrary(HINSTANCE__ *);
__declspec(dllimport) long long (*GetProcAddress(HINSTANCE__ *,
                                                 const char *))();
__declspec(dllimport) unsigned long GetLastError();
}
#else
#include <dlfcn.h>
#include <sys/stat.h>
#endif

namespace onnx_compile {

/// A model that cannot be compiled or loaded, or any other failure.
class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

namespace detail {

using Function = void (*)();

#ifdef _WIN32

/// With a whole path, Windows looks in no other folder.
inline std::shared_ptr<void> openLibrary(const std::filesystem::path &path) {
  std::filesystem::path whole = std::filesystem::absolute(path);
  HINSTANCE__ *handle = LoadLibraryW(whole.make_preferred().c_str());
  if (!handle) {
    int reason = static_cast<int>(GetLastError());
    throw Error(path.string() + ": error: cannot load the library: " +
                std::system_category().message(reason));
  }
  return std::shared_ptr<HINSTANCE__>(handle, FreeLibrary);
}

inline Function findFunction(void *library, const char *name) {
  return reinterpret_cast<Function>(
      GetProcAddress(static_cast<HINSTANCE__ *>(library), name));
}

#else

/// `dlopen` crashes on a library that is cut off, and says that one for
/// another architecture does not exist.
inline void checkHeader(const std::filesystem::path &path) {
  // The macros of <elf.h> would clash with other headers, such as LLVM's.
  struct {
    char magic[18];
    uint16_t machine;
    char unused[20];
    uint64_t sections;
    uint16_t alsoUnused[5], sectionSize, sectionCount;
  } header{};
#ifdef __aarch64__
  constexpr uint16_t thisMachine = 183;
#else
  constexpr uint16_t thisMachine = 62;
#endif
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char *>(&header), sizeof header);
  if (std::memcmp(header.magic, "\177ELF", 4) != 0)
    return;
  if (header.sections + uint64_t(header.sectionCount) * header.sectionSize >
      std::filesystem::file_size(path))
    throw Error(path.string() + ": error: the library is truncated");
  if (header.machine != thisMachine)
    throw Error(path.string() +
                ": error: the library is for another architecture");
}

/// `dlopen` gives back a loaded library for the same string even if the file
/// has been replaced. So the file's inode is spelled into its path, with "./"
/// for a one and "/" for a zero.
inline std::string uniqueSpelling(const std::filesystem::path &path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0)
    throw Error(path.string() +
                ": error: cannot load the library: " + std::strerror(errno));
  std::string spelling =
      std::filesystem::absolute(path).parent_path().string() + "/";
  for (ino_t bits = status.st_ino; bits != 0; bits >>= 1)
    spelling += bits & 1 ? "./" : "/";
  return spelling + path.filename().string();
}

inline std::shared_ptr<void> openLibrary(const std::filesystem::path &path) {
  std::string spelling = uniqueSpelling(path);
  checkHeader(path);
  void *handle = dlopen(spelling.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle) {
    std::string reason = dlerror();
    if (reason.find("libc.so: ") != std::string::npos)
      reason = ": it is for musl";
    throw Error(path.string() + ": error: cannot load the library" +
                reason.substr(reason.rfind(':')));
  }
  return {handle, dlclose};
}

inline Function findFunction(void *library, const char *name) {
  return reinterpret_cast<Function>(dlsym(library, name));
}

#endif

} // namespace detail
} // namespace onnx_compile
