// Operators that make a tensor out of attributes and sizes.

#include "frontend/graph/Registry.h"

namespace oc::frontend {

template <typename T>
static Tensor literal(GraphBuilder &b, ArrayRef<T> values, Type type,
                      bool isList) {
  Shape shape(isList ? 1 : 0, std::ssize(values));
  return b.constant(
      DenseElementsAttr::get(nn::tensorType(shape, type), values));
}

static Tensor constantValue(Node &node, GraphBuilder &b) {
  if (node.has("value_float"))
    return literal<float>(b, node.real("value_float"), b.floatType(), false);
  if (node.has("value_floats"))
    return literal<float>(b, node.reals("value_floats"), b.floatType(), true);
  if (node.has("value_int"))
    return literal<int64_t>(b, node.integer("value_int"), b.int64Type(), false);
  if (node.has("value_ints"))
    return literal<int64_t>(b, node.integers("value_ints"), b.int64Type(),
                            true);
  if (node.has("value_string"))
    return b.strings(node.text("value_string"), {});
  if (node.has("value_strings")) {
    SmallVector<StringRef> texts = node.texts("value_strings");
    return b.strings(texts, Dim(std::ssize(texts)));
  }
  return node.tensor(node.has("sparse_value") ? "sparse_value" : "value");
}

static void convertConstant(Node &node, GraphBuilder &b) {
  node.setOutput(constantValue(node, b));
}

static void convertConstantOfShape(Node &node, GraphBuilder &b) {
  Tensor value =
      node.has("value") ? node.tensor("value") : b.full({}, b.floatType(), 0);
  node.setOutput(
      b.broadcast(b.requireScalar(value, "value"), b.readShape(node.input(0))));
}

static void convertRange(Node &node, GraphBuilder &b) {
  Type stash = node.elementType("stash_type", b.floatType());
  auto scalarInput = [&](size_t number) {
    Tensor x = node.input(number);
    GraphBuilder::requireSameType(x, node.input(0));
    x = b.requireScalar(x, "an input");
    // `stash_type` is only for the halves.
    return stash.isF64() && x.elementType() != nn::computeType(x.elementType())
               ? b.cast(x, stash)
               : b.widen(x);
  };
  Tensor start = scalarInput(0), limit = scalarInput(1), delta = scalarInput(2);
  auto read = [&](Tensor x) {
    return b.readIntegers(b.cast(x, b.int64Type())).front();
  };

  Dim count;
  if (start.isFloat()) {
    b.require(nn::isEqual(read(b.apply<nn::EqualOp>(delta, 0.0)), 0),
              "delta is zero");
    auto wide = [&](Tensor x) { return b.cast(x, b.doubleType()); };
    Tensor quotient = b.div(b.sub(wide(limit), wide(start)), wide(delta));
    b.require(b.readFlag(b.less(b.abs(quotient), HUGE_VAL), "the length"),
              "the range's length is not finite");
    count = read(b.create<nn::CeilOp>(quotient));
  } else {
    Dim step = read(delta), first = read(start), end = read(limit);
    b.require(1 - nn::isEqual(step, 0), "delta is zero");
    Dim span = end - first,
        half = nn::floorDiv(end, 2) - nn::floorDiv(first, 2);
    constexpr int64_t halfOfAll = int64_t(1) << 62;
    b.require(nn::isLess(-halfOfAll, half) * nn::isLess(half, halfOfAll),
              "the distance from {} to {} does not fit 64 bits", {first, end});
    count = step.bounds().low > 0 ? nn::floorDiv(span - 1, step) + 1
                                  : -nn::floorDiv(-span, step);
  }
  Tensor steps =
      b.cast(b.iota(b.abbreviate(nn::max(count, 0))), start.elementType());
  node.setOutput(
      b.cast(b.add(start, b.mul(steps, delta)), node.input(0).elementType()));
}

/// How far above the main diagonal each element of the last two axes is.
static Tensor diagonalsOf(GraphBuilder &b, Tensor x) {
  b.require(x.rank() >= 2, "shape {} has no matrix", {x.shape()});
  return b.sub(b.iota(x.size(-1)), b.alongAxis(b.iota(x.size(-2)), 0, 2));
}

static void convertEyeLike(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  b.require(x.rank() == 2, "expected a matrix, but got shape {}", {x.shape()});
  node.setOutput(
      b.cast(b.equal(diagonalsOf(b, x), b.index(node.integer("k", 0))),
             node.elementType("dtype", x.elementType())));
}

static void convertTrilu(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0), diagonals = diagonalsOf(b, x);
  Tensor k =
      node.optionalInput(1) ? b.requireScalar(node.input(1), "k") : b.index(0);
  node.setOutput(b.select(node.flag("upper", true) ? b.lessEqual(k, diagonals)
                                                   : b.lessEqual(diagonals, k),
                          x, 0.0));
}

static void convertOneHot(Node &node, GraphBuilder &b) {
  Tensor indices = b.cast(node.input(0), b.int64Type()),
         values = b.requireLength(node.input(2), 2, "values");
  Dim depth = b.readShape(b.cast(b.requireScalar(node.input(1), "depth"),
                                 b.int64Type()))
                  .front();
  b.require(nn::isLess(0, depth), "depth is 0, but must be positive");
  int64_t axis = node.axis("axis", b.insertAxis(indices, 0), -1);
  indices = b.insertAxis(
      b.select(b.less(indices, 0.0), b.add(indices, b.index(depth)), indices),
      axis);
  Tensor isHot =
      b.equal(indices, b.alongAxis(b.iota(depth), axis, indices.rank()));
  node.setOutput(b.select(isHot, b.pick(values, 0, 1), b.pick(values, 0, 0)));
}

void registerGenerators(Registry &registry) {
  registry.add("Constant", 1, convertConstant);
  registry.add("ConstantOfShape", 9, convertConstantOfShape);
  registry.add("EyeLike", 9, convertEyeLike);
  registry.add("OneHot", 9, convertOneHot);
  registry.add("Range", 11, convertRange);
  registry.add("Trilu", 14, convertTrilu);
}

} // namespace oc::frontend
