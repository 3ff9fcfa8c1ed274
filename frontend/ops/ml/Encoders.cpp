// Operators that turn categories into numbers, and back.

#include "frontend/graph/Registry.h"
#include "frontend/ops/ml/Features.h"
#include "frontend/ops/ml/Lookup.h"

namespace oc::frontend {

/// What an encoder gives for an unknown key. Converters set the attributes for
/// types that it does not give, too.
static Tensor defaultValue(Node &node, GraphBuilder &b, Type type) {
  StringRef text =
      node.has("default_string") ? node.text("default_string") : "_Unused";
  int64_t integer = node.integer("default_int64", -1);
  float real = node.real("default_float", -0.0F);
  if (node.has("default_tensor")) {
    Tensor given = node.tensor("default_tensor");
    if (given.elementType() != type || given.numElements() != 1)
      refuse("default_tensor must be one element of the values' type, {0}",
             type);
    return given;
  }
  if (nn::isStringType(type))
    return b.strings(text, {});
  return isa<FloatType>(type) ? b.full({}, type, real)
                              : b.integers(Dim(integer), {}, type);
}

static void encode(Node &node, GraphBuilder &b, Tensor keys, Tensor values,
                   Precedence precedence) {
  if (keys.numElements() != values.numElements())
    refuse("it has {0} keys, but {1} values", keys.numElements().str(),
           values.numElements().str());
  node.setOutput(lookUp(b, node.input(0), keys, values,
                        defaultValue(node, b, values.elementType()),
                        precedence));
}

/// The type of the input decides the direction.
static void translate(Node &node, GraphBuilder &b, Tensor strings,
                      Tensor integers) {
  if (node.input(0).isString())
    return encode(node, b, strings, integers, Precedence::Last);
  encode(node, b, integers, strings, Precedence::Last);
}

static void convertCategoryMapper(Node &node, GraphBuilder &b) {
  translate(node, b, constantVector(b, node.texts("cats_strings")),
            constantVector(b, node.integers("cats_int64s")));
}

static void convertClassEncoder(Node &node, GraphBuilder &b) {
  SmallVector<StringRef> classes = node.texts("classes_strings");
  translate(node, b, constantVector(b, classes),
            constantVector(b, axisRange(0, std::ssize(classes))));
}

/// The list in the attribute that is named `role` and then its type.
static Tensor encoderList(Node &node, GraphBuilder &b,
                          const std::string &role) {
  std::string strings = role + "_strings", integers = role + "_int64s",
              floats = role + "_floats", tensor = role + "_tensor";
  StringRef given = whichAttribute(node, {strings, integers, floats, tensor});
  if (given == strings)
    return constantVector(b, node.texts(given));
  if (given == integers)
    return constantVector(b, node.integers(given));
  if (given == floats)
    return constantVector(b, node.reals(given));
  Tensor list = node.tensor(given);
  Type type = list.elementType();
  if (!list.isString() && !type.isF32() && !type.isF64() &&
      !(type.isSignlessInteger() && type.getIntOrFloatBitWidth() >= 16))
    refuse("attribute '{0}' has type {1}, which is not supported", given, type);
  return list;
}

/// Opset 4 says which of two equal keys counts. Before, ONNX Runtime decides.
static void convertLabelEncoder(Node &node, GraphBuilder &b) {
  Tensor keys = encoderList(node, b, "keys");
  encode(node, b, keys, encoderList(node, b, "values"),
         node.opset() >= 4 ? Precedence::Last : Precedence::First);
}

static void requireCategories(GraphBuilder &b, Tensor isKnown) {
  Tensor places = b.iota(isKnown.numElements());
  Dim unknown =
      b.readInteger(b.reduce(nn::Reduction::Max,
                             b.select(b.flatten(isKnown), -1.0, places), 0),
                    "the position");
  b.require(nn::isLess(unknown, 0),
            "element {} of the input is none of the categories", {unknown});
}

static void convertOneHotEncoder(Node &node, GraphBuilder &b) {
  Tensor categories = keyList(node, b, "cats_strings", "cats_int64s"),
         x = categories.isString() ? node.input(0) : numericInput(node);
  // A NaN would be cast to 0, which is often a category.
  Tensor isNumber = x.isFloat() ? b.equal(x, x) : Tensor();
  Tensor places = findPositions(b, x.isString() ? x : b.cast(x, b.int64Type()),
                                categories, -1, Precedence::Last);
  places = b.cast(places, b.int32Type());
  if (isNumber)
    places = b.select(isNumber, places, -1.0);
  if (!node.flag("zeros", true))
    requireCategories(b, b.lessEqual(0.0, places));
  Tensor columns = b.cast(b.iota(categories.size(0)), b.int32Type());
  node.setOutput(
      b.cast(b.equal(b.insertAxis(places, x.rank()), columns), b.floatType()));
}

void registerEncoders(Registry &registry) {
  registry.add("ai.onnx.ml.CategoryMapper", 1, convertCategoryMapper);
  registry.add("ai.onnx.ml.LabelEncoder", 1, convertClassEncoder);
  registry.add("ai.onnx.ml.LabelEncoder", 2, convertLabelEncoder,
               "Both zeros are one key, and so are all NaNs.");
  registry.add("ai.onnx.ml.OneHotEncoder", 1, convertOneHotEncoder,
               "NaN is no category.");
}

} // namespace oc::frontend
