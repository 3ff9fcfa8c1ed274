#include "passes/memory/Arena.h"

namespace oc {

using namespace nn;

std::map<uint64_t, SlotDemands> arenaDemands(Operation *planned) {
  std::map<uint64_t, SlotDemands> demands;
  planned->walk([&](KernelOp kernel) {
    if (kernel.getSlot() && !kernel.isReservedLate())
      demands[*kernel.getSlot()].emplace(byteSize(kernel.getType()),
                                         kernel.getLoc());
  });
  return demands;
}

} // namespace oc
