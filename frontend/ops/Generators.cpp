// Operators that make a tensor out of attributes and sizes.

#include "frontend/Registry.h"

namespace oc::frontend {

template <typename T>
static Tensor literal(Builder &b, ArrayRef<T> values, Type type, bool isList) {
  Shape shape(isList ? 1 : 0, std::ssize(values));
  return b.constant(
      DenseElementsAttr::get(nn::tensorType(shape, type), values));
}

static Tensor constantValue(Node &node, Builder &b) {
  if (node.has("value_float"))
    return literal<float>(b, node.real("value_float"), b.floatType(), false);
  if (node.has("value_floats"))
    return literal<float>(b, node.reals("value_floats"), b.floatType(), true);
  if (node.has("value_int"))
    return literal<int64_t>(b, node.integer("value_int"), b.int64Type(), false);
  if (node.has("value_ints"))
    return literal<int64_t>(b, node.integers("value_ints"), b.int64Type(),
                            true);
  for (StringRef name : {"sparse_value", "value_string", "value_strings"})
    if (node.has(name))
      refuse("attribute '{0}' is not supported", name);
  return node.tensor("value");
}

static void convertConstant(Node &node, Builder &b) {
  node.setOutput(constantValue(node, b));
}

static void convertConstantOfShape(Node &node, Builder &b) {
  Tensor value =
      node.has("value") ? node.tensor("value") : b.full({}, b.floatType(), 0);
  node.setOutput(
      b.broadcast(b.requireScalar(value, "value"), b.readShape(node.input(0))));
}

static void convertRange(Node &node, Builder &b) {
  auto scalarInput = [&](size_t number) {
    Tensor x = node.input(number);
    Builder::requireSameType(x, node.input(0));
    return b.widen(b.requireScalar(x, "an input"));
  };
  Tensor start = scalarInput(0), limit = scalarInput(1), delta = scalarInput(2);
  if (int64_t stash = node.integer("stash_type", 1); stash != 1)
    refuse("stash_type {0} is not supported, only 1", stash);
  auto read = [&](Tensor x) {
    return b.readIntegers(b.cast(x, b.int64Type())).front();
  };

  Dim count;
  if (start.isFloat()) {
    b.require(nn::isEqual(read(b.apply<nn::EqualOp>(delta, 0.0)), 0),
              "delta is zero");
    Tensor span = b.cast(b.sub(limit, start), b.doubleType());
    count =
        read(b.create<nn::CeilOp>(b.div(span, b.cast(delta, b.doubleType()))));
  } else {
    Dim step = read(delta);
    b.require(1 - nn::isEqual(step, 0), "delta is zero");
    Dim span = read(limit) - read(start);
    count = step.bounds().low > 0 ? nn::floorDiv(span - 1, step) + 1
                                  : -nn::floorDiv(-span, step);
  }
  Tensor steps =
      b.cast(b.iota(b.abbreviate(nn::max(count, 0))), start.elementType());
  node.setOutput(
      b.cast(b.add(start, b.mul(steps, delta)), node.input(0).elementType()));
}

void registerGenerators(Registry &registry) {
  registry.add("Constant", 1, convertConstant);
  registry.add("ConstantOfShape", 9, convertConstantOfShape);
  registry.add("Range", 11, convertRange);
}

} // namespace oc::frontend
