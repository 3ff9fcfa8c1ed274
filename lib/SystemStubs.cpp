#include "lib/SystemStubs.h"

#include "lib/Errors.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/InterfaceStub/ELFObjHandler.h"
#include "llvm/InterfaceStub/IFSStub.h"

namespace oc {

constexpr SystemLibrary libraries[] = {
    {"libc.so.6",
     "calloc clock_gettime close free getauxval getpid madvise memcpy memmove "
     "memset open posix_memalign read sched_yield sigfillset strchr strcmp "
     "strcspn strlen strrchr strstr syscall vsnprintf"},
    {"libm.so.6",
     "atan fmod fmodf ceil ceilf cos cosf erf exp floor floorf log pow "
     "roundeven roundevenf sin sinf tanh"},
    {"libpthread.so.0", "pthread_create pthread_join pthread_sigmask"},
};

ArrayRef<SystemLibrary> systemLibraries() { return libraries; }

void writeStub(const SystemLibrary &library, uint16_t elfMachine,
               StringRef path) {
  using namespace llvm::ifs;
  IFSStub stub;
  stub.SoName = library.soname;
  stub.Target.Arch = elfMachine;
  stub.Target.BitWidth = IFSBitWidthType::IFS64;
  stub.Target.Endianness = IFSEndiannessType::Little;
  for (StringRef name : llvm::split(library.functions, ' '))
    stub.Symbols.emplace_back(name.str()).Type = IFSSymbolType::Func;
  throwIfError(writeBinaryStub(path, stub));
}

} // namespace oc
