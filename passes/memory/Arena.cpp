#include "passes/memory/Arena.h"

#include "dialects/nn/MemoryPlan.h"

namespace oc {

using namespace nn;

std::map<uint64_t, SlotDemands> arenaDemands(Operation *planned) {
  std::map<uint64_t, SlotDemands> demands;
  planned->walk([&](KernelOp kernel) {
    for (Value result : kernel.getResults())
      if (std::optional<uint64_t> slot = findPlace(result, PlaceKind::Slot);
          slot && !isReservedLate(result))
        demands[*slot].emplace(byteSize(result.getType()), kernel.getLoc());
  });
  return demands;
}

} // namespace oc
