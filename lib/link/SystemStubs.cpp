#include "lib/link/SystemStubs.h"

#include "lib/link/Linker.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace oc {

namespace {
struct SystemLibrary {
  StringRef soname, functions;
};
} // namespace

constexpr SystemLibrary libraries[] = {
    {"libc.so.6",
     "bcmp calloc clock_gettime close free getauxval getenv getpid madvise "
     "memcmp memcpy memmove "
     "memset open posix_memalign read sched_yield sigfillset strchr strcmp "
     "strcspn strlen strrchr strstr syscall vsnprintf"},
    {"libm.so.6",
     "atan fmod fmodf ceil ceilf cos cosf erf exp floor floorf log pow "
     "roundeven roundevenf sin sinf tanh"},
    {"libpthread.so.0", "pthread_create pthread_join pthread_sigmask"},
};

SmallVector<std::string> systemStubs(bool isX86) {
  return llvm::map_to_vector(libraries, [&](const SystemLibrary &library) {
    std::string script;
    for (StringRef name : llvm::split(library.functions, ' '))
      script += name.str() + " = 0;\n";
    Linker linker(isX86);
    linker.addFlags({"-shared", "-soname", library.soname.str()});
    linker.addInput(script);
    return linker.link();
  });
}

} // namespace oc
