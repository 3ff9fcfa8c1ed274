// Gives each kernel's result a place: the model's output that it is, or a slot
// of working memory that no live value has.
//
// Requires: ops are grouped into kernels.
// Ensures:  a kernel's result shares no slot with its operands; and a slot's
//           size depends either on the inputs' shapes alone, so that it can be
//           laid out when a call starts, or on data for all its values.

#include "dialects/nn/Ops.h"
#include "passes/Passes.h"

namespace oc {

#define GEN_PASS_DEF_PLANMEMORY
#include "passes/Passes.h.inc"

using namespace nn;

/// Real sizes are not known until the call. This guess only steers which values
/// share a slot.
static double typicalBytes(Tensor value) {
  constexpr int64_t typicalSize = 64;
  auto bytes = static_cast<double>(byteWidth(value.elementType()));
  for (const Dim &size : value.shape())
    bytes *= static_cast<double>(size.asConstant().value_or(typicalSize));
  return bytes;
}

namespace {
class Slots {
public:
  /// Takes the smallest free slot that fits, or else grows the largest.
  int64_t acquire(Tensor value) {
    Slot wanted{typicalBytes(value), value.numElements().dependsOnData()};
    auto misfit = [&](int64_t number) {
      const Slot &slot = slots[number];
      return std::tuple(slot.dependsOnData != wanted.dependsOnData,
                        slot.bytes < wanted.bytes,
                        std::abs(slot.bytes - wanted.bytes));
    };
    // Among equals the last one freed wins, as it may still be in a cache.
    auto best =
        std::ranges::min_element(free.rbegin(), free.rend(), {}, misfit);
    if (best == free.rend() ||
        slots[*best].dependsOnData != wanted.dependsOnData) {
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
    bool dependsOnData;
  };
  SmallVector<Slot> slots;
  SmallVector<int64_t> free;
};

struct PlanMemory : impl::PlanMemoryBase<PlanMemory> {
  void runOnModel(Block &body) override {
    for (OpOperand &result : body.getTerminator()->getOpOperands())
      if (auto kernel = stripReshapes(result.get()).getDefiningOp<KernelOp>())
        kernel.setOutput(result.getOperandNumber());

    DenseMap<Value, Operation *> lastUser;
    for (Operation &op : body)
      for (Value operand : op.getOperands())
        lastUser[stripReshapes(operand)] = &op;

    Slots slots;
    for (Operation &op : body) {
      if (auto kernel = dyn_cast<KernelOp>(op); kernel && !kernel.getOutput())
        kernel.setSlot(slots.acquire(kernel.getResult()));
      for (Value operand : op.getOperands()) {
        Value source = stripReshapes(operand);
        auto kernel = source.getDefiningOp<KernelOp>();
        if (kernel && kernel.getSlot() && lastUser.lookup(source) == &op) {
          slots.release(static_cast<int64_t>(*kernel.getSlot()));
          lastUser.erase(source);
        }
      }
    }
  }
};
} // namespace

} // namespace oc
