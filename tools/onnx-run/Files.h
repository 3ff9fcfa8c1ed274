// Reads one input or output from a file.

#pragma once

#include "lib/Errors.h"
#include "tools/onnx-run/Values.h"

#include "llvm/Support/MemoryBuffer.h"

namespace oc {

/// Runs `step`, and blames `file` for an error in it.
auto blaming(const std::filesystem::path &file, auto step) {
  try {
    return step();
  } catch (const Error &error) {
    throw Error(file.string() + ": error: " + error.what());
  } catch (const std::bad_alloc &) {
    throw Error(file.string() + ": error: out of memory");
  }
}

/// Whether its name ends as those do that spreadsheets save as text.
bool isTable(const std::filesystem::path &path);

/// Throws for a value that only a .pb file can hold.
void requireTensor(const Port &port);

std::unique_ptr<llvm::MemoryBuffer> readFile(const std::filesystem::path &path);

/// From a .pb or a .npy file.
Contents readValue(const Port &port, const std::filesystem::path &path);

/// `input_0.npy` or the like in `folder` if there is one, or else `input_0.pb`.
std::filesystem::path numberedFile(const std::filesystem::path &folder,
                                   const std::string &kind, size_t number);

/// Beside the .npy file with the values of maps, the one with their keys.
std::filesystem::path keysFile(std::filesystem::path values);

} // namespace oc
