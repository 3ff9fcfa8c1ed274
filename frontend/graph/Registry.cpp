#include "frontend/graph/Registry.h"

namespace oc::frontend {

const Registry &Registry::get() {
  static const Registry registry = [] {
    Registry all;
    registerActivations(all);
    registerAttention(all);
    registerCausalConvolutions(all);
    registerControl(all);
    registerConvolutions(all);
    registerEinsum(all);
    registerElementwise(all);
    registerEncoders(all);
    registerExperimental(all);
    registerExperts(all);
    registerGatedDeltaNet(all);
    registerGathers(all);
    registerGenerators(all);
    registerGrids(all);
    registerIndexing(all);
    registerLinearAttention(all);
    registerLinearModels(all);
    registerMaps(all);
    registerMatrices(all);
    registerGroupQueryAttention(all);
    registerMatMulNBits(all);
    registerMicrosoftAttention(all);
    registerMicrosoftDiffusion(all);
    registerMicrosoftFused(all);
    registerMicrosoftHashes(all);
    registerMicrosoftLinearAttention(all);
    registerMicrosoftNumeric(all);
    registerMicrosoftPacked(all);
    registerMicrosoftPositions(all);
    registerMicrosoftQuantized(all);
    registerMicrosoftStandard(all);
    registerNonMaxSuppression(all);
    registerNormalizations(all);
    registerNumberedTrees(all);
    registerPacking(all);
    registerPad(all);
    registerPools(all);
    registerPreprocessing(all);
    registerQuantization(all);
    registerRandom(all);
    registerRecurrent(all);
    registerReductions(all);
    registerRegions(all);
    registerResize(all);
    registerSelections(all);
    registerSequences(all);
    registerShapes(all);
    registerSignals(all);
    registerSparseAttention(all);
    registerStrings(all);
    registerSupportVectors(all);
    registerText(all);
    registerTfIdfVectorizer(all);
    registerTranscendentals(all);
    registerTreeEnsemble(all);
    return all;
  }();
  return registry;
}

void Registry::add(StringRef op, int64_t since, Converter converter,
                   StringRef limits) {
  Entry &entry = entries[op.str()];
  entry.converters[since] = converter;
  entry.limits = limits;
}

Converter Registry::find(StringRef domain, StringRef op, int64_t opset) const {
  auto entry = entries.find((domain + (domain.empty() ? "" : ".") + op).str());
  if (entry == entries.end() || op.contains('.'))
    return nullptr;
  const std::map<int64_t, Converter> &versions = entry->second.converters;
  auto newer = versions.upper_bound(opset);
  return newer == versions.begin() ? nullptr : std::prev(newer)->second;
}

} // namespace oc::frontend
