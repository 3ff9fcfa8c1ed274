// Gives each result of a kernel a place, unless it reuses an operand's: the
// output that it is, of the model or of control flow, or a slot of working
// memory that no live value has.
//
// Requires: ops are grouped into kernels.
// Ensures:  a kernel's results share no slot with its operands; and either all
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

/// The values that can be computed into an output, with its number. One that
/// leaves its block twice is copied both times.
static DenseMap<Value, uint64_t> findOutputs(ArrayRef<Operation *> ops) {
  DenseMap<Value, uint64_t> outputs;
  for (Operation *exit : ops) {
    if (!exit->hasTrait<OpTrait::IsTerminator>())
      continue;
    auto storages = llvm::map_to_vector(exit->getOperands(), storageOf);
    DenseMap<Value, int64_t> uses;
    for (Value storage : storages)
      ++uses[storage];
    for (auto [number, storage] : llvm::enumerate(storages))
      if (storage.getParentBlock() == exit->getBlock() && uses[storage] == 1)
        outputs[storage] = number;
  }
  return outputs;
}

namespace {
class Slots {
public:
  /// Takes the smallest free slot that fits, or else grows the largest.
  uint64_t acquire(Value result) {
    Slot wanted{typicalBytes(result), isReservedLate(result)};
    auto misfit = [&](uint64_t number) {
      const Slot &slot = slots[number];
      return std::tuple(slot.isLate != wanted.isLate, slot.bytes < wanted.bytes,
                        std::abs(slot.bytes - wanted.bytes));
    };
    // Among equals the last one freed wins, as it may still be in a cache.
    auto best =
        std::ranges::min_element(free.rbegin(), free.rend(), {}, misfit);
    if (best == free.rend() || slots[*best].isLate != wanted.isLate) {
      slots.push_back(wanted);
      return slots.size() - 1;
    }
    uint64_t number = *best;
    free.erase(std::prev(best.base()));
    slots[number].bytes = std::max(slots[number].bytes, wanted.bytes);
    return number;
  }

  void release(uint64_t number) { free.push_back(number); }

private:
  struct Slot {
    double bytes;
    bool isLate;
  };
  SmallVector<Slot> slots;
  SmallVector<uint64_t> free;
};

struct PlanMemory : impl::PlanMemoryBase<PlanMemory> {
  void runOnModel(Block &body) override {
    SmallVector<Operation *> ops = allOps(body);
    DenseMap<Value, uint64_t> outputs = findOutputs(ops);
    DenseMap<Operation *, SmallVector<Value, 2>> dying;
    for (auto [result, user] : findLastUsers(body))
      dying[user].push_back(result);

    Slots slots;
    auto place = [&](Value result) -> Attribute {
      if (auto output = outputs.find(result); output != outputs.end())
        return PlaceAttr::get(&getContext(), PlaceKind::Output, output->second);
      return PlaceAttr::get(&getContext(), PlaceKind::Slot,
                            slots.acquire(result));
    };
    for (Operation *op : ops) {
      if (auto kernel = dyn_cast<KernelOp>(op); kernel && !kernel.getReused())
        kernel.setPlacesAttr(ArrayAttr::get(
            &getContext(), llvm::map_to_vector(kernel.getResults(), place)));
      for (Value source : dying.lookup(op))
        if (std::optional<uint64_t> slot = findPlace(source, PlaceKind::Slot))
          slots.release(*slot);
    }
  }
};
} // namespace

} // namespace oc
