#include "lib/output/StagedFile.h"

#include "lib/Errors.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/Signals.h"

namespace oc {

namespace fs = llvm::sys::fs;

static bool removesOnSignals = false;

static void throwIfUnwritten(StringRef path, std::error_code error) {
  if (error)
    throw Error("cannot write '" + path.str() + "': " + error.message());
}

/// Errors name `destination`.
static void writeChecked(StringRef path, StringRef destination,
                         function_ref<void(raw_ostream &)> write) {
  std::error_code error;
  // ext4 would flush a file that was opened with truncation as it is closed.
  llvm::raw_fd_ostream os(path, error, fs::CD_OpenExisting);
  throwIfUnwritten(destination, error);
  // A stream that is destroyed with an error ends the process.
  auto forgive = llvm::make_scope_exit([&] {
    os.flush();
    os.clear_error();
  });
  write(os);
  os.flush();
  throwIfUnwritten(destination, os.error());
}

void StagedFile::removeOnSignals() { removesOnSignals = true; }

StagedFile::StagedFile(const Twine &path) : destination(path.str()) {
  // The pattern is the suffix alone, since a path may have a `%` of its own.
  fs::createUniquePath(".tmp-%%%%%%%%%%%%", temporary, /*MakeAbsolute=*/false);
  temporary.insert(temporary.begin(), destination.begin(), destination.end());
  if (removesOnSignals)
    llvm::sys::RemoveFileOnSignal(temporary);
  std::error_code error;
  llvm::raw_fd_ostream empty(temporary, error, fs::CD_CreateNew);
  throwIfUnwritten(destination, error);
}

StagedFile::StagedFile(const Twine &path,
                       function_ref<void(raw_ostream &)> contents)
    : StagedFile(path) {
  write(contents);
}

void StagedFile::write(function_ref<void(raw_ostream &)> contents) {
  writeChecked(temporary, destination, contents);
}

StagedFile::~StagedFile() {
  if (!isCommitted)
    std::ignore = fs::remove(temporary);
}

std::unique_ptr<llvm::MemoryBuffer> StagedFile::read() const {
  return valueOrThrow(llvm::errorOrToExpected(llvm::MemoryBuffer::getFile(
      path(), /*IsText=*/false, /*RequiresNullTerminator=*/false)));
}

void StagedFile::commit() {
  throwIfUnwritten(destination, fs::rename(temporary, destination));
  isCommitted = true;
}

bool isStream(StringRef path) {
  fs::file_status status;
  return path == "-" || (!fs::status(path, status) && fs::is_other(status));
}

void writeOutput(StringRef path, function_ref<void(raw_ostream &)> write) {
  if (!isStream(path))
    return StagedFile(path, write).commit();
  writeChecked(path, path, write);
}

} // namespace oc
