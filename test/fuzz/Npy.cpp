// Any .npy file must be refused, or read as an array that survives a round
// trip.

#include "tools/onnx-run/Array.h"

#include "llvm/ADT/Sequence.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  oc::Array array;
  try {
    array = oc::parseNpy({reinterpret_cast<const char *>(data), size});
  } catch (const onnx_compile::Error &) {
    return 0;
  }
  std::string file;
  llvm::raw_string_ostream os(file);
  try {
    oc::printNpy(os, array);
  } catch (const onnx_compile::Error &) {
    // Strings of bytes need not be UTF-8.
    if (array.type == OC_STRING)
      return 0;
    throw;
  }
  oc::Array again = oc::parseNpy(file);
  auto hasSameString = [&](size_t position) {
    return again.stringAt(position) == array.stringAt(position);
  };
  if (again.shape != array.shape ||
      (array.type == OC_STRING
           ? !llvm::all_of(llvm::seq(array.size()), hasSameString)
           : again.bytes != array.bytes))
    std::abort();
  return 0;
}
