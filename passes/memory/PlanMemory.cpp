// Gives each kernel's result a place, unless it reuses an operand's: the output
// that it is, of the model or of control flow, or a slot of working memory that
// no live value has.
//
// Requires: ops are grouped into kernels.
// Ensures:  a kernel's result shares no slot with its operands; and either all
//           values of a slot are `isReservedLate` or none is.

#include "dialects/nn/MemoryPlan.h"
#include "dialects/nn/Ops.h"
#include "dialects/nn/Queries.h"
#include "passes/Passes.h"
#include "passes/target/Tuning.h"

namespace oc {

#define GEN_PASS_DEF_PLANMEMORY
#include "passes/Passes.h.inc"

using namespace nn;

/// Real sizes are not known until the call. This guess only steers which values
/// share a slot.
static double typicalBytes(Tensor value) {
  auto bytes = static_cast<double>(byteWidth(value.elementType()));
  for (const Dim &size : value.shape())
    bytes *=
        static_cast<double>(size.asConstant().value_or(tuning::typicalSize));
  return bytes;
}

/// A value that leaves its block twice is copied both times.
static void placeOutputs(Operation *exit) {
  auto storages = llvm::map_to_vector(exit->getOperands(), storageOf);
  DenseMap<Value, int64_t> uses;
  for (Value storage : storages)
    ++uses[storage];
  for (auto [number, storage] : llvm::enumerate(storages))
    if (auto kernel = storage.getDefiningOp<KernelOp>();
        kernel && kernel->getBlock() == exit->getBlock() && uses[storage] == 1)
      kernel.setOutput(number);
}

namespace {
class Slots {
public:
  /// Takes the smallest free slot that fits, or else grows the largest.
  int64_t acquire(KernelOp kernel) {
    Slot wanted{typicalBytes(kernel.getResult()), kernel.isReservedLate()};
    auto misfit = [&](int64_t number) {
      const Slot &slot = slots[number];
      return std::tuple(slot.isLate != wanted.isLate, slot.bytes < wanted.bytes,
                        std::abs(slot.bytes - wanted.bytes));
    };
    // Among equals the last one freed wins, as it may still be in a cache.
    auto best =
        std::ranges::min_element(free.rbegin(), free.rend(), {}, misfit);
    if (best == free.rend() || slots[*best].isLate != wanted.isLate) {
      slots.push_back(wanted);
      return std::ssize(slots) - 1;
    }
    int64_t number = *best;
    free.erase(std::prev(best.base()));
    slots[number].bytes = std::max(slots[number].bytes, wanted.bytes);
    return number;
  }

  void release(int64_t number) { free.push_back(number); }

private:
  struct Slot {
    double bytes;
    bool isLate;
  };
  SmallVector<Slot> slots;
  SmallVector<int64_t> free;
};

struct PlanMemory : impl::PlanMemoryBase<PlanMemory> {
  void runOnModel(Block &body) override {
    SmallVector<Operation *> ops = allOps(body);
    for (Operation *op : ops) {
      if (auto kernel = dyn_cast<KernelOp>(op)) {
        kernel.setSlot(std::nullopt);
        kernel.setOutput(std::nullopt);
      } else if (op->hasTrait<OpTrait::IsTerminator>()) {
        placeOutputs(op);
      }
    }

    DenseMap<Operation *, SmallVector<KernelOp, 2>> dying;
    for (auto [kernel, user] : findLastUsers(body))
      dying[user].push_back(kernel);

    Slots slots;
    for (Operation *op : ops) {
      if (auto kernel = dyn_cast<KernelOp>(op); kernel && !kernel.hasPlace())
        kernel.setSlot(slots.acquire(kernel));
      for (KernelOp source : dying.lookup(op))
        if (std::optional<uint64_t> slot = source.getSlot())
          slots.release(static_cast<int64_t>(*slot));
    }
  }
};
} // namespace

} // namespace oc
