// LLD refers to LLVM's tool for manifests, which would bring in libxml2 and
// ICU. A model's DLL has no manifest, so these take its place.

#include "llvm/Support/MemoryBuffer.h"
#include "llvm/WindowsManifest/WindowsManifestMerger.h"

namespace llvm::windows_manifest {

class WindowsManifestMerger::WindowsManifestMergerImpl {};

bool isAvailable() { return false; }

WindowsManifestMerger::WindowsManifestMerger() = default;
WindowsManifestMerger::~WindowsManifestMerger() = default;

Error WindowsManifestMerger::merge(MemoryBufferRef) {
  return createStringError("manifests are not supported");
}

std::unique_ptr<MemoryBuffer> WindowsManifestMerger::getMergedManifest() {
  return nullptr;
}

} // namespace llvm::windows_manifest
