// Any file must be compiled or refused, soon and without a crash.

#include "lib/driver/Compilation.h"

#include "llvm/Support/xxhash.h"

#include <sys/mman.h>
#include <unistd.h>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static int file = memfd_create("model", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) < 0)
    std::abort();
  try {
    oc::Compilation compilation("/proc/self/fd/" + std::to_string(file), {});
    // The passes take far longer than the import, so only some models get them.
    if (llvm::xxh3_64bits({data, size}) % 4 == 0)
      compilation.writeIR(oc::Stage::Loops, "/dev/null");
  } catch (const onnx_compile::Error &) {
  }
  return 0;
}
