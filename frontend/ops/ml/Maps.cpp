// Operators between maps and tensors.

#include "frontend/graph/Registry.h"
#include "frontend/ops/Bounds.h"
#include "frontend/ops/Selections.h"
#include "frontend/ops/ml/Features.h"
#include "frontend/ops/ml/Lookup.h"

namespace oc::frontend {

static void convertZipMap(Node &node, GraphBuilder &b) {
  Tensor keys = keyList(node, b, "classlabels_strings", "classlabels_int64s");
  node.setOutput(Map{keys, b.requireSize(asRows(b, node.floatInput(0)), 1,
                                         keys.size(0), "the input")});
}

/// `[maps, width]`, with each column of `values` in the place that is given for
/// it, if there is such a place. The others are 0 or empty.
static Tensor spreadColumns(GraphBuilder &b, Tensor values, Tensor places,
                            const Dim &width) {
  values = b.transpose(asRows(b, values), {1, 0});
  Tensor blank = b.full({width, values.size(1)}, values.elementType(), 0);
  return b.transpose(b.scatter(blank, places, values), {1, 0});
}

/// Keys that are not in the vocabulary are dropped, as scikit-learn does.
static void convertDictVectorizer(Node &node, GraphBuilder &b) {
  Map map = node.mapInput(0);
  Tensor vocabulary = keyList(node, b, "string_vocabulary", "int64_vocabulary");
  auto placesOf = [&](Tensor keys) {
    return findPositions(b, keys, vocabulary, -1, Precedence::First);
  };
  Tensor spread =
      spreadColumns(b, map.values, placesOf(map.keys), vocabulary.size(0));
  // A word may be in the vocabulary twice.
  node.setOutput(b.gather(spread, placesOf(vocabulary), 1));
}

static void convertCastMap(Node &node, GraphBuilder &b) {
  Map map = node.mapInput(0);
  if (map.keys.isString())
    refuse("the keys are strings, but must be integers");
  StringRef target =
      node.choice("cast_to", {"TO_FLOAT", "TO_INT64", "TO_STRING"});
  Tensor values = b.castExplicitly(asRows(b, map.values),
                                   target == "TO_FLOAT"   ? b.floatType()
                                   : target == "TO_INT64" ? b.int64Type()
                                                          : b.stringType());
  if (node.choice("map_form", {"DENSE", "SPARSE"}) == "DENSE") {
    node.ignore("max_map");
    Tensor order = sortedPositions(b, asRows(b, map.keys), map.keys.size(0),
                                   /*descending=*/false);
    return node.setOutput(b.gather(values, b.flatten(order), 1));
  }
  int64_t width = integerIn(node, "max_map", 1, nn::maxAxisSize, 1);
  node.setOutput(spreadColumns(
      b, values, requireBelow(b, map.keys, nn::maxAxisSize, "the keys"),
      width));
}

void registerMaps(Registry &registry) {
  registry.add(
      "ai.onnx.ml.CastMap", 1, convertCastMap,
      "Values are converted as by Cast, and a missing string is empty.");
  registry.add("ai.onnx.ml.DictVectorizer", 1, convertDictVectorizer,
               "Keys outside the vocabulary are dropped. A sequence of maps "
               "gives a row for each.");
  registry.add("ai.onnx.ml.ZipMap", 1, convertZipMap);
}

} // namespace oc::frontend
