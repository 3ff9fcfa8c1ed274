#include "passes/memory/Arena.h"

namespace oc {

using namespace nn;

std::map<uint64_t, std::set<Dim, DimOrder>> arenaDemands(Operation *planned) {
  std::map<uint64_t, std::set<Dim, DimOrder>> demands;
  planned->walk([&](KernelOp kernel) {
    if (kernel.getSlot() && !kernel.isReservedLate())
      demands[*kernel.getSlot()].insert(byteSize(kernel.getType()));
  });
  return demands;
}

} // namespace oc
