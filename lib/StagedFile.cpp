#include "lib/StagedFile.h"

#include "lib/Errors.h"

#include "llvm/ADT/ScopeExit.h"

namespace oc {

namespace fs = llvm::sys::fs;

static void throwIfUnwritten(const std::string &path, llvm::Error error) {
  if (error)
    throw Error("cannot write '" + path +
                "': " + llvm::toString(std::move(error)));
}

static fs::TempFile createBeside(const std::string &destination) {
  auto file = fs::TempFile::create(destination + ".tmp-%%%%%%%%");
  throwIfUnwritten(destination, file.takeError());
  return std::move(*file);
}

static void writeChecked(const std::string &path, llvm::raw_fd_ostream &os,
                         function_ref<void(raw_ostream &)> write) {
  // A stream that is destroyed with an error ends the process.
  auto forgive = llvm::make_scope_exit([&] {
    os.flush();
    os.clear_error();
  });
  write(os);
  os.flush();
  throwIfUnwritten(path, llvm::errorCodeToError(os.error()));
}

StagedFile::StagedFile(const Twine &path)
    : destination(path.str()), file(createBeside(destination)) {}

StagedFile::StagedFile(const Twine &path,
                       function_ref<void(raw_ostream &)> write)
    : StagedFile(path) {
  llvm::raw_fd_ostream os(file.FD, /*shouldClose=*/false);
  writeChecked(destination, os, write);
}

StagedFile::~StagedFile() {
  if (!isCommitted)
    llvm::consumeError(file.discard());
}

std::unique_ptr<llvm::MemoryBuffer> StagedFile::read() const {
  return valueOrThrow(llvm::errorOrToExpected(llvm::MemoryBuffer::getFile(
      path(), /*IsText=*/false, /*RequiresNullTerminator=*/false)));
}

void StagedFile::commit() {
  isCommitted = true;
  throwIfUnwritten(destination, file.keep(destination));
}

bool isStream(StringRef path) {
  fs::file_status status;
  return path == "-" || (!fs::status(path, status) && fs::is_other(status));
}

void writeOutput(StringRef path, function_ref<void(raw_ostream &)> write) {
  if (!isStream(path))
    return StagedFile(path, write).commit();
  std::error_code error;
  llvm::raw_fd_ostream os(path, error);
  throwIfUnwritten(path.str(), llvm::errorCodeToError(error));
  writeChecked(path.str(), os, write);
}

} // namespace oc
