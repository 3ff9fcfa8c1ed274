#include "frontend/Registry.h"

namespace oc::frontend {

const Registry &Registry::get() {
  static const Registry registry = [] {
    Registry all;
    registerActivations(all);
    registerAttention(all);
    registerElementwise(all);
    registerGenerators(all);
    registerIndexing(all);
    registerMatrices(all);
    registerNormalizations(all);
    registerPad(all);
    registerQuantization(all);
    registerRecurrent(all);
    registerReductions(all);
    registerResize(all);
    registerShapes(all);
    registerWindows(all);
    return all;
  }();
  return registry;
}

Converter Registry::find(StringRef op, int64_t opset) const {
  auto versions = converters.find(op);
  if (versions == converters.end())
    return nullptr;
  auto newer = versions->second.upper_bound(opset);
  return newer == versions->second.begin() ? nullptr : std::prev(newer)->second;
}

} // namespace oc::frontend
