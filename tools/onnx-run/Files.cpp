#include "tools/onnx-run/Files.h"

#include "llvm/Support/FileSystem.h"

namespace oc {

namespace fs = std::filesystem;

static bool hasExtension(const fs::path &path, ArrayRef<StringRef> choices) {
  return llvm::is_contained(choices,
                            StringRef(path.extension().native()).lower());
}

bool isTable(const fs::path &path) {
  return hasExtension(path, {".csv", ".tsv", ".txt"});
}

void requireTensor(const Port &port) {
  if (!port.isTensor())
    throw Error("'" + printable(port.name()) + "' is " +
                (port.isMap() ? "a map" : "a sequence or an optional") +
                ", which takes a .pb file");
}

std::unique_ptr<llvm::MemoryBuffer> readFile(const fs::path &path) {
  return valueOrThrow(
      llvm::errorOrToExpected(llvm::MemoryBuffer::getFile(path.native())));
}

static Array readNpy(const fs::path &path) {
  return blaming(path, [&] { return parseNpy(readFile(path)->getBuffer()); });
}

Contents readValue(const Port &port, const fs::path &path) {
  if (path.extension() != ".npy")
    return blaming(path, [&] {
      if (hasExtension(path, {".xlsx", ".xls", ".ods", ".numbers"}))
        throw Error("this is a workbook; save its sheet as \"CSV UTF-8\"");
      return port.parse(readFile(path)->getBuffer());
    });
  if (port.isSequence())
    blaming(path, [&] { requireTensor(port); });
  std::vector<Array> arrays;
  arrays.push_back(readNpy(path));
  if (!port.isMap())
    return arrays;
  const Array &keys = arrays.emplace_back(readNpy(keysFile(path)));
  if (ArrayRef(arrays[0].shape).take_back() != ArrayRef(keys.shape) ||
      keys.shape.size() != 1)
    throw Error(path.string() + ": error: it is " + arrays[0].describe() +
                ", but its keys are " + keys.describe());
  return arrays;
}

fs::path numberedFile(const fs::path &folder, const std::string &kind,
                      size_t number) {
  fs::path npy = folder / (kind + "_" + std::to_string(number) + ".npy");
  return llvm::sys::fs::exists(npy.native()) ? npy
                                             : npy.replace_extension(".pb");
}

fs::path keysFile(fs::path values) {
  return values.replace_extension() += "_keys.npy";
}

} // namespace oc
