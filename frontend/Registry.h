// Which converter handles which operator, at which opsets.

#pragma once

#include "frontend/Builder.h"
#include "frontend/Node.h"

#include <map>

namespace oc::frontend {

using Converter = void (*)(Node &, Builder &);

class Registry {
public:
  static const Registry &get();

  /// `converter` handles `op` from opset `since` until another takes over.
  void add(StringRef op, int64_t since, Converter converter) {
    converters[op][since] = converter;
  }
  /// Null if the operator is not supported at that opset.
  Converter find(StringRef op, int64_t opset) const;

private:
  llvm::StringMap<std::map<int64_t, Converter>> converters;
};

// One for each file in ops/.
void registerActivations(Registry &registry);
void registerAttention(Registry &registry);
void registerElementwise(Registry &registry);
void registerGenerators(Registry &registry);
void registerIndexing(Registry &registry);
void registerMatrices(Registry &registry);
void registerNormalizations(Registry &registry);
void registerPad(Registry &registry);
void registerQuantization(Registry &registry);
void registerRecurrent(Registry &registry);
void registerReductions(Registry &registry);
void registerResize(Registry &registry);
void registerShapes(Registry &registry);
void registerWindows(Registry &registry);

} // namespace oc::frontend
