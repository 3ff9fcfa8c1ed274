#include "lib/link/Linker.h"

#include "lib/Errors.h"

#include "lld/Common/Driver.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FileSystem.h"

#include <fcntl.h>
#include <future>
#include <mutex>
#include <sys/mman.h>
#include <unistd.h>

LLD_HAS_DRIVER(coff)
LLD_HAS_DRIVER(elf)
LLD_HAS_DRIVER(wasm)

namespace oc {

static Error linkError(const Twine &cause) {
  return Error("cannot link the library: " + cause.str());
}

static int checked(int result) {
  if (result < 0)
    throw linkError(llvm::errnoAsErrorCode().message());
  return result;
}

static std::string pathOf(int descriptor) {
  return "/proc/self/fd/" + std::to_string(descriptor);
}

Linker::Linker(const Platform &platform) : platform(platform) {
  if (platform.isWasm())
    addFlags({"wasm-ld"});
  else if (platform.system == System::Windows)
    addFlags({"lld-link", "-lldignoreenv", "-machine:x64"});
  else
    addFlags(
        {"ld.lld", "-m", platform.isX86() ? "elf_x86_64" : "aarch64linux"});
}

void Linker::addFlags(ArrayRef<std::string> flags) {
  llvm::append_range(arguments, flags);
}

void Linker::addInput(StringRef contents) {
  int descriptor = checked(memfd_create("input", MFD_CLOEXEC));
  llvm::raw_fd_ostream &os = inputs.emplace_back(
      descriptor, /*shouldClose=*/true, /*unbuffered=*/true);
  os << contents;
  if (std::error_code error = os.error()) {
    os.clear_error();
    throw linkError(error.message());
  }
  arguments.push_back(pathOf(descriptor));
}

static void runLinker(ArrayRef<std::string> arguments) {
  // LLD keeps its state in globals.
  static std::mutex mutex;
  std::scoped_lock lock(mutex);
  std::string messages;
  llvm::raw_string_ostream os(messages);
  auto argv = llvm::map_to_vector(
      arguments, [](const std::string &s) { return s.c_str(); });
  const lld::DriverDef drivers[] = {{lld::Gnu, &lld::elf::link},
                                    {lld::WinLink, &lld::coff::link},
                                    {lld::Wasm, &lld::wasm::link}};
  if (lld::lldMain(argv, os, os, drivers).retCode != 0)
    throw linkError(StringRef(messages).trim());
}

std::string Linker::link() {
  // Only a pipe keeps LLD from making a file beside its output.
  int ends[2];
  checked(pipe2(ends, O_CLOEXEC));
  auto closeReader = llvm::make_scope_exit([&] { close(ends[0]); });
  SmallString<0> output;
  auto reading = std::async(std::launch::async, [&] {
    throwIfError(llvm::sys::fs::readNativeFileToEOF(ends[0], output));
  });
  {
    auto closeWriter = llvm::make_scope_exit([&] { close(ends[1]); });
    if (platform.system == System::Windows)
      addFlags({"-out:" + pathOf(ends[1])});
    else
      addFlags({"-o", pathOf(ends[1])});
    runLinker(arguments);
  }
  reading.get();
  return std::string(output);
}

} // namespace oc
