// Operators that select, join, scale and fill in numeric features.

#include "frontend/builder/ShapeFolding.h"
#include "frontend/graph/Registry.h"
#include "frontend/ops/ml/Features.h"

namespace oc::frontend {

/// `values` in a shape that broadcasts onto `x`, of which they have one for
/// each feature or one for all. Requires the former of `x` if there are
/// several.
static Tensor perFeature(GraphBuilder &b, Tensor &x, Tensor values,
                         StringRef attribute) {
  Dim count = values.size(0);
  if (count == 1)
    return b.reshape(values, {});
  b.require(x.rank() > 0 ? nn::isEqual(x.size(-1), count) : 0,
            "the input has shape {}, but attribute '{}' has {} values",
            {x.shape(), attribute, count});
  x = b.slice(x, x.rank() - 1, 0, count);
  return values;
}

static void convertScaler(Node &node, GraphBuilder &b) {
  Tensor x = numericInput(node);
  Type type = x.elementType().isF64() ? b.doubleType() : b.floatType();
  auto read = [&](StringRef attribute, float identity) {
    SmallVector<float> values = node.reals(attribute);
    if (values.empty())
      values.push_back(identity);
    return b.cast(perFeature(b, x, constantVector(b, values), attribute), type);
  };
  Tensor offset = read("offset", 0), scale = read("scale", 1);
  node.setOutput(
      b.cast(b.mul(b.sub(b.cast(x, type), offset), scale), b.floatType()));
}

static void convertImputer(Node &node, GraphBuilder &b) {
  Tensor x = numericInput(node);
  Type type = x.elementType();
  StringRef attribute =
      whichAttribute(node, {"imputed_value_floats", "imputed_value_int64s"});
  if (attribute.ends_with("floats") != x.isFloat())
    refuse("attribute '{0}' does not suit an input of type {1}", attribute,
           type);
  Tensor values =
      perFeature(b, x,
                 x.isFloat() ? constantVector(b, node.reals(attribute))
                             : constantVector(b, node.integers(attribute)),
                 attribute);
  float real = node.real("replaced_value_float", 0);
  int64_t integer = node.integer("replaced_value_int64", 0);
  Tensor isMissing = !x.isFloat()
                         ? b.equal(b.cast(x, b.int64Type()), b.index(integer))
                     : std::isnan(real) ? b.invert(b.equal(x, x))
                                        : b.equal(x, real);
  node.setOutput(b.select(isMissing, b.cast(values, type), x));
}

static void convertBinarizer(Node &node, GraphBuilder &b) {
  Tensor x = numericInput(node),
         real = x.isFloat() ? b.widen(x) : b.cast(x, b.doubleType());
  node.setOutput(
      b.cast(b.less(node.real("threshold", 0), real), x.elementType()));
}

static void convertNormalizer(Node &node, GraphBuilder &b) {
  Tensor input = numericInput(node),
         x = b.cast(asRows(b, input), b.floatType());
  StringRef kind = node.choice("norm", {"MAX", "L1", "L2"});
  Tensor norm = kind == "MAX"  ? b.reduce(nn::Reduction::Max, x, 1)
                : kind == "L1" ? b.sum(b.abs(x), 1)
                               : b.sqrt(b.sum(b.mul(x, x), 1));
  node.setOutput(b.reshape(b.div(x, b.select(b.equal(norm, 0.0), 1.0, norm)),
                           input.shape()));
}

/// Each input is cut to its stated width, or filled up with zeros.
static void convertFeatureVectorizer(Node &node, GraphBuilder &b) {
  Axes widths = node.integers("inputdimensions");
  if (widths.size() != node.inputs().size())
    refuse("it has {0} inputs, but {1} inputdimensions", node.inputCount(),
           widths.size());
  Tensors parts;
  for (auto [number, width] : llvm::enumerate(widths)) {
    if (width < 0 || width > nn::maxAxisSize)
      refuse("inputdimensions has {0}, which is no size", width);
    Tensor x = b.cast(numericInput(node, number), b.floatType());
    if (x.rank() > 2)
      x = b.reshape(x,
                    {x.size(0), nn::product(ArrayRef(x.shape()).drop_front())});
    x = asRows(b, x);
    if (!parts.empty())
      x = b.requireSize(x, 0, parts.front().size(0), "an input");
    Dim kept = nn::min(x.size(1), width);
    x = b.pad(b.slice(x, 1, 0, kept), 1, 0, width - kept);
    parts.push_back(b.slice(x, 1, 0, width));
  }
  node.setOutput(b.concat(parts, 1));
}

/// The first of `indices`, if they count up from there.
static std::optional<int64_t> startOfRun(Tensor indices) {
  std::optional<Shape> known = knownElements(indices);
  if (!known || known->empty() || known->front().bounds().low < 0)
    return std::nullopt;
  for (auto [number, index] : llvm::enumerate(*known))
    if (index != known->front() + static_cast<int64_t>(number))
      return std::nullopt;
  return known->front().asConstant();
}

/// A vector counts as one row, in the result too.
static void convertArrayFeatureExtractor(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0), indices = b.flatten(node.input(1));
  if (x.rank() == 0)
    refuse("the input is a scalar, which has no features");
  if (x.rank() == 1)
    x = asRows(b, x);
  int64_t axis = x.rank() - 1;
  b.requireIndices(indices, x.size(axis));
  std::optional<int64_t> start = startOfRun(indices);
  node.setOutput(start ? b.slice(x, axis, *start, indices.size(0))
                       : b.gather(x, indices, axis));
}

void registerPreprocessing(Registry &registry) {
  registry.add("ai.onnx.ml.ArrayFeatureExtractor", 1,
               convertArrayFeatureExtractor,
               "A negative index counts from the end.");
  registry.add("ai.onnx.ml.Binarizer", 1, convertBinarizer, "NaN gives 0.");
  registry.add("ai.onnx.ml.FeatureVectorizer", 1, convertFeatureVectorizer);
  registry.add("ai.onnx.ml.Imputer", 1, convertImputer);
  registry.add("ai.onnx.ml.Normalizer", 1, convertNormalizer);
  registry.add("ai.onnx.ml.Scaler", 1, convertScaler);
}

} // namespace oc::frontend
