#include "lib/link/SystemStubs.h"

#include "lib/link/Linker.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <map>

namespace oc {

namespace {
struct SystemLibrary {
  StringRef soname, functions;
};
} // namespace

constexpr SystemLibrary libraries[] = {
    {"libc.so.6",
     "bcmp calloc clock_gettime fclose fopen free getauxval getdelim getenv "
     "getpid madvise memcmp memcpy memmove memset posix_memalign "
     "sched_getaffinity sched_yield sigfillset strchr strcmp strcspn strlen "
     "strncmp strstr syscall vsnprintf "
     // Only for `runtime/text`.
     "freelocale memmem newlocale qsort snprintf strtod uselocale"},
    {"libm.so.6",
     "atan fmod fmodf ceil ceilf cos cosf erf exp floor floorf log pow "
     "rint rintf sin sinf tanh"},
    {"libpthread.so.0", "pthread_create pthread_join pthread_sigmask"},
};

/// The version that linking against glibc 2.28, the oldest that a library runs
/// on, would give. A reference without one gets the first that there ever was.
static std::string versionOf(StringRef function, bool isX86) {
  using Release = std::pair<int, int>;
  static const std::map<StringRef, Release> newer = {
      {"clock_gettime", {17, 0}}, {"getauxval", {16, 0}},
      {"memcpy", {14, 0}},        {"sched_getaffinity", {3, 4}},
      {"freelocale", {3, 0}},     {"newlocale", {3, 0}},
      {"uselocale", {3, 0}}};
  // Nothing is older than the port to its architecture.
  Release release = isX86 ? Release(2, 5) : Release(17, 0);
  if (auto found = newer.find(function); found != newer.end())
    release = std::max(release, found->second);
  auto [minor, patch] = release;
  return "GLIBC_2." + std::to_string(minor) +
         (patch ? "." + std::to_string(patch) : "");
}

/// A linker script that defines `functions`.
static std::string define(StringRef functions, const Platform &platform) {
  std::string script;
  std::map<std::string, std::string> versions;
  for (StringRef name : llvm::split(functions, ' ')) {
    script += name.str() + " = 0;\n";
    if (platform.system == System::Glibc)
      versions[versionOf(name, platform.isX86())] += name.str() + "; ";
  }
  for (const auto &[version, names] : versions)
    script += "VERSION { " + version + " { global: " + names + "}; }\n";
  return script;
}

SmallVector<std::string> systemStubs(const Platform &platform) {
  auto stub = [&](StringRef soname, ArrayRef<SystemLibrary> parts) {
    Linker linker(platform);
    linker.addFlags({"-shared", "-soname", soname.str()});
    for (const SystemLibrary &part : parts)
      linker.addInput(define(part.functions, platform));
    return linker.link();
  };
  // musl is one library, whose loader answers to this name on every system.
  if (platform.system == System::Musl)
    return {stub("libc.so", libraries)};
  return llvm::map_to_vector(libraries, [&](const SystemLibrary &library) {
    return stub(library.soname, library);
  });
}

} // namespace oc
