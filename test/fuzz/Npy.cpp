// Any .npy file must be refused, or read as an array that survives a round
// trip.

#include "tools/onnx-run/Array.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  oc::Array array;
  try {
    array = oc::parseNpy({reinterpret_cast<const char *>(data), size});
  } catch (const onnx_compile::Error &) {
    return 0;
  }
  std::string file;
  llvm::raw_string_ostream os(file);
  oc::printNpy(os, array);
  if (oc::Array again = oc::parseNpy(file);
      again.shape != array.shape || again.bytes != array.bytes)
    std::abort();
  return 0;
}
