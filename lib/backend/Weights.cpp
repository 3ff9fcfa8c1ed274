#include "lib/backend/Weights.h"

#include "dialects/rt/Ops.h"
#include "lib/Errors.h"
#include "passes/target/Tuning.h"

#include "llvm/Support/Process.h"

#include <sys/mman.h>

namespace oc {

static uint64_t alignmentFor(uint64_t bytes) {
  constexpr uint64_t hugePage = 2 << 20;
  return bytes >= 8 * hugePage ? hugePage : tuning::cacheLineBytes;
}

std::unique_ptr<llvm::WritableMemoryBuffer> allocateWeights(uint64_t bytes) {
  auto memory = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(
      bytes, "", llvm::Align(alignmentFor(bytes)));
  if (!memory)
    throw Error("cannot allocate " + std::to_string(bytes) +
                " bytes of weights");
  // The advice that a context gives comes too late for pages that are written.
  madvise(memory->getBufferStart(), bytes, MADV_HUGEPAGE);
  return memory;
}

Weights::Weights(ModuleOp lowered) {
  auto layout =
      lowered->getAttrOfType<ArrayAttr>(rt::RTDialect::weightsAttrName);
  for (auto entry : layout.getAsRange<ArrayAttr>()) {
    uint64_t offset = cast<IntegerAttr>(entry[0]).getInt();
    auto constant = cast<TypedAttr>(entry[1]);
    constants.emplace_back(offset, constant);
    bytes = offset + nn::byteSize(constant.getType()).getOffset();
  }
}

uint64_t Weights::alignment() const { return alignmentFor(bytes); }

void dropPages(StringRef bytes) {
  uintptr_t page = llvm::sys::Process::getPageSizeEstimate(),
            skipped = -uintptr_t(bytes.data()) % page;
  if (bytes.size() > skipped)
    madvise(const_cast<char *>(bytes.data() + skipped),
            llvm::alignDown(bytes.size() - skipped, page), MADV_DONTNEED);
}

void Weights::consume(function_ref<void(uint64_t, StringRef)> visit) const {
  // Constants of several shapes may share their bytes.
  DenseMap<const char *, size_t> readers;
  for (TypedAttr constant : llvm::make_second_range(constants))
    if (auto resource = dyn_cast<DenseResourceElementsAttr>(constant))
      ++readers[resource.getData().data()];
  for (auto [offset, constant] : constants) {
    nn::Bytes bytes = valueOrThrow(nn::readConstant(constant));
    visit(offset, bytes->getBuffer());
    if (isa<DenseResourceElementsAttr>(constant) &&
        --readers[bytes->getBufferStart()] == 0)
      dropPages(bytes->getBuffer());
  }
}

void Weights::write(raw_ostream &os, uint64_t total) const {
  uint64_t written = 0;
  consume([&](uint64_t offset, StringRef data) {
    os.write_zeros(offset - written) << data;
    written = offset + data.size();
  });
  os.write_zeros(total - written);
}

} // namespace oc
