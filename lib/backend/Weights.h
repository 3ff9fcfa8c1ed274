// The bytes after `oc_weights`, as `rt-lower` has laid them out.

#pragma once

#include "dialects/nn/Constants.h"

#include "mlir/IR/BuiltinOps.h"

namespace oc {

/// Memory that is aligned as `Weights::alignment` says, on huge pages if it is
/// large. Throws if there is none.
std::unique_ptr<llvm::WritableMemoryBuffer> allocateWeights(uint64_t bytes);

/// Lets the system take the whole pages in `bytes`. Those of a mapped file come
/// back when they are read, and others as zeros.
void dropPages(StringRef bytes);

class Weights {
public:
  explicit Weights(ModuleOp lowered);

  uint64_t size() const { return bytes; }
  bool operator==(const Weights &) const = default;
  /// Large weights start on a huge page. Reading them through small pages costs
  /// a tenth of the memory's speed in a virtual machine.
  uint64_t alignment() const;
  /// Reads one constant at a time, in the order of their offsets. Those that
  /// were computed give their memory back, and cannot be read again.
  void consume(function_ref<void(uint64_t offset, StringRef data)> visit) const;
  /// Consumes them, and writes zeros between them and up to `total` bytes.
  void write(raw_ostream &os, uint64_t total) const;

private:
  SmallVector<std::pair<uint64_t, TypedAttr>> constants;
  uint64_t bytes = 0;
};

} // namespace oc
