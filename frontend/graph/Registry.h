// Which converter handles which operator, at which opsets.

#pragma once

#include "frontend/builder/GraphBuilder.h"
#include "frontend/graph/Node.h"

#include <map>

namespace oc::frontend {

using Converter = void (*)(Node &, GraphBuilder &);

class Registry {
public:
  static const Registry &get();

  struct Entry {
    /// The converter from each opset on.
    std::map<int64_t, Converter> converters;
    /// What it refuses or does differently, as a sentence for the manual.
    StringRef limits;
  };

  /// `converter` handles `op` from opset `since` until another takes over,
  /// which is null where the operator was removed. An operator outside the
  /// default domain is named as in "com.microsoft.Gelu".
  void add(StringRef op, int64_t since, Converter converter,
           StringRef limits = "");
  /// For an operator that is imported as the function by which ONNX defines it.
  void addDefined(StringRef op, int64_t since, StringRef limits = "") {
    add(op, since, [](Node &node, GraphBuilder &) { node.expand(); }, limits);
  }

  /// Null if the operator is not supported at that opset.
  Converter find(StringRef domain, StringRef op, int64_t opset) const;
  const std::map<std::string, Entry> &all() const { return entries; }

private:
  std::map<std::string, Entry> entries;
};

// One for each file in ops/.
void registerActivations(Registry &registry);
void registerAttention(Registry &registry);
void registerCausalConvolutions(Registry &registry);
void registerControl(Registry &registry);
void registerConvolutions(Registry &registry);
void registerEinsum(Registry &registry);
void registerElementwise(Registry &registry);
void registerEncoders(Registry &registry);
void registerExperimental(Registry &registry);
void registerExperts(Registry &registry);
void registerGatedDeltaNet(Registry &registry);
void registerGathers(Registry &registry);
void registerGenerators(Registry &registry);
void registerGrids(Registry &registry);
void registerIndexing(Registry &registry);
void registerLinearAttention(Registry &registry);
void registerLinearModels(Registry &registry);
void registerMaps(Registry &registry);
void registerMatrices(Registry &registry);
void registerGroupQueryAttention(Registry &registry);
void registerMatMulNBits(Registry &registry);
void registerMicrosoftAttention(Registry &registry);
void registerMicrosoftDiffusion(Registry &registry);
void registerMicrosoftFused(Registry &registry);
void registerMicrosoftHashes(Registry &registry);
void registerMicrosoftLinearAttention(Registry &registry);
void registerMicrosoftNumeric(Registry &registry);
void registerMicrosoftPacked(Registry &registry);
void registerMicrosoftPositions(Registry &registry);
void registerMicrosoftQuantized(Registry &registry);
void registerMicrosoftStandard(Registry &registry);
void registerNonMaxSuppression(Registry &registry);
void registerNormalizations(Registry &registry);
void registerNumberedTrees(Registry &registry);
void registerPacking(Registry &registry);
void registerPad(Registry &registry);
void registerPools(Registry &registry);
void registerPreprocessing(Registry &registry);
void registerQuantization(Registry &registry);
void registerRandom(Registry &registry);
void registerRecurrent(Registry &registry);
void registerReductions(Registry &registry);
void registerRegions(Registry &registry);
void registerResize(Registry &registry);
void registerSelections(Registry &registry);
void registerSequences(Registry &registry);
void registerShapes(Registry &registry);
void registerSignals(Registry &registry);
void registerSparseAttention(Registry &registry);
void registerStrings(Registry &registry);
void registerSupportVectors(Registry &registry);
void registerText(Registry &registry);
void registerTfIdfVectorizer(Registry &registry);
void registerTranscendentals(Registry &registry);
void registerTreeEnsemble(Registry &registry);

} // namespace oc::frontend
