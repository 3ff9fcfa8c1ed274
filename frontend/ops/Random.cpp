// The random operators. Each element is a hash of its position, the iteration
// of any loop around it, and a key that is new in each call. So a draw is
// pointwise work, and does not depend on which thread computes it.

#include "frontend/graph/Registry.h"

#include "llvm/Support/xxhash.h"

#include <numbers>

namespace oc::frontend {

/// A key for one use of a node. Nodes that have the same `seed` draw alike.
static Dim keyOf(Node &node, GraphBuilder &b, std::optional<uint64_t> seed) {
  return b.bindKey(seed ? *seed
                        : llvm::xxh3_64bits(node.name() + b.newSymbol()),
                   seed.has_value());
}

static Dim keyOf(Node &node, GraphBuilder &b) {
  if (!node.has("seed"))
    return keyOf(node, b, std::nullopt);
  return keyOf(node, b, llvm::bit_cast<uint32_t>(node.real("seed")));
}

/// Values in [0, 1), from the SplitMix64 generator, in `f32` or `f64`. Each
/// `part` gives others.
static Tensor uniformValues(GraphBuilder &b, const Dim &key,
                            ArrayRef<Dim> shape, Type type, int64_t part = 0) {
  Type word = b.ops().getIntegerType(64, /*isSigned=*/false);
  auto number = [&](uint64_t value) {
    return b.integers(Dim(static_cast<int64_t>(value)), {}, word);
  };
  auto shifted = [&](Tensor x, double bits) {
    return b.apply<nn::ShiftRightOp>(x, bits);
  };
  auto hash = [&](Tensor state, Tensor counter) {
    Tensor x =
        b.add(b.mul(b.cast(counter, word), number(0x9e3779b97f4a7c15)), state);
    x = b.mul(b.apply<nn::XorOp>(x, shifted(x, 30)),
              number(0xbf58476d1ce4e5b9));
    x = b.mul(b.apply<nn::XorOp>(x, shifted(x, 27)),
              number(0x94d049bb133111eb));
    return b.apply<nn::XorOp>(x, shifted(x, 31));
  };
  Tensor x = hash(b.scalar(key, word), b.index(part));
  for (const Dim &step : b.loopSteps())
    x = hash(x, b.index(step));
  x = hash(x, b.iota(nn::product(shape)));
  int digits = type.isF64() ? 53 : 24;
  Tensor integer = b.cast(shifted(x, 64 - digits),
                          type.isF64() ? b.int64Type() : b.int32Type());
  return b.reshape(b.mul(b.cast(integer, type), std::ldexp(1, -digits)), shape);
}

using Distribution = Tensor (*)(Node &, GraphBuilder &, ArrayRef<Dim> shape,
                                Type);

static Tensor drawUniform(Node &node, GraphBuilder &b, ArrayRef<Dim> shape,
                          Type type) {
  double low = node.real("low", 0), high = node.real("high", 1);
  return b.add(b.mul(uniformValues(b, keyOf(node, b), shape, type), high - low),
               low);
}

/// By the method of Box and Muller.
static Tensor drawNormal(Node &node, GraphBuilder &b, ArrayRef<Dim> shape,
                         Type type) {
  Dim key = keyOf(node, b);
  Tensor radius = b.sqrt(
      b.mul(b.log(b.sub(1.0, uniformValues(b, key, shape, type))), -2.0));
  Tensor angle = b.mul(uniformValues(b, key, shape, type, /*part=*/1),
                       2 * std::numbers::pi);
  return b.add(
      b.mul(b.mul(radius, b.create<nn::CosOp>(angle)), node.real("scale", 1)),
      node.real("mean", 0));
}

static void setDrawn(Node &node, GraphBuilder &b, Distribution draw,
                     ArrayRef<Dim> shape, Type fallback) {
  Type type = node.elementType("dtype", fallback);
  if (!isa<FloatType>(type) || nn::isSmallType(type))
    refuse("cannot draw values of type {0}", type);
  node.setOutput(b.cast(draw(node, b, shape, nn::computeType(type)), type));
}

template <Distribution Draw>
static void convertRandom(Node &node, GraphBuilder &b) {
  Shape shape =
      b.readShape(b.vectorOf(llvm::to_vector_of<Dim>(node.integers("shape"))));
  setDrawn(node, b, Draw, shape, b.floatType());
}

template <Distribution Draw>
static void convertRandomLike(Node &node, GraphBuilder &b) {
  setDrawn(node, b, Draw, node.input(0).shape(), node.input(0).elementType());
}

static void convertBernoulli(Node &node, GraphBuilder &b) {
  Tensor input = node.floatInput(0), chance = b.widen(input);
  Tensor draws =
      uniformValues(b, keyOf(node, b), chance.shape(), chance.elementType());
  node.setOutput(b.cast(b.less(draws, chance),
                        node.elementType("dtype", input.elementType())));
}

static void convertMultinomial(Node &node, GraphBuilder &b) {
  Tensor logits = b.cast(node.floatInput(0), b.doubleType());
  int64_t samples = node.integer("sample_size", 1);
  b.require(logits.rank() == 2 && samples >= 0,
            "cannot draw {} samples from shape {}",
            {Dim(samples), logits.shape()});
  Tensor bounds = b.create<nn::ScanOp>(
      nn::Reduction::Sum,
      b.insertAxis(b.create<nn::SoftmaxOp>(logits, Axes{1}), 2));
  Tensor draws = uniformValues(b, keyOf(node, b), {logits.size(0), 1, samples},
                               b.doubleType());
  Tensor passed = b.lessEqual(
      bounds, b.mul(draws, b.reduce(nn::Reduction::Max, bounds, 1)));
  node.setOutput(
      b.pick(b.sum(b.cast(passed, node.elementType("dtype", b.int32Type())), 1),
             1, 0));
}

/// Before opset 12 nothing says that a model is in training.
static void convertDropout(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0), ratio = node.optionalInput(1),
         training = node.optionalInput(2);
  node.ignore("ratio");
  node.ignore("is_test");
  std::optional<uint64_t> seed;
  if (node.has("seed"))
    seed = node.integer("seed");
  Tensor kept =
      b.full(x.shape(), node.opset() < 10 ? x.elementType() : b.boolType(), 1);
  if (training && nn::matchUniform(training) != 0) {
    Type type = nn::computeType(x.elementType());
    ratio = ratio ? b.cast(b.requireScalar(ratio, "ratio"), type)
                  : b.full({}, type, 0.5);
    b.require(b.readFlag(b.both(b.lessEqual(0.0, ratio), b.less(ratio, 1.0)),
                         "ratio"),
              "ratio must be at least 0 and below 1");
    ratio = b.select(b.requireScalar(training, "training_mode"), ratio, 0.0);
    kept = b.lessEqual(ratio,
                       uniformValues(b, keyOf(node, b, seed), x.shape(), type));
    x = b.cast(b.select(kept, b.div(b.widen(x), b.sub(1.0, ratio)), 0.0),
               x.elementType());
  }
  node.setOutput(x);
  node.setOutput(kept, 1);
}

void registerRandom(Registry &registry) {
  registry.add("Bernoulli", 15, convertBernoulli);
  registry.add("Dropout", 1, convertDropout);
  registry.add("Multinomial", 7, convertMultinomial);
  registry.add("RandomNormal", 1, convertRandom<drawNormal>);
  registry.add("RandomNormalLike", 1, convertRandomLike<drawNormal>);
  registry.add("RandomUniform", 1, convertRandom<drawUniform>);
  registry.add("RandomUniformLike", 1, convertRandomLike<drawUniform>);
}

} // namespace oc::frontend
