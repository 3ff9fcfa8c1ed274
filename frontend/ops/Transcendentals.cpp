// The elementary functions that the dialect lacks.

#include "frontend/ops/Transcendentals.h"

#include "frontend/graph/Registry.h"

#include <numbers>

namespace oc::frontend {

Tensor logOfOnePlus(GraphBuilder &b, Tensor x) {
  // The quotient makes up for what the sum has lost.
  Tensor sum = b.add(x, 1.0), kept = b.sub(sum, 1.0);
  Tensor correction = b.select(b.equal(kept, x), 1.0, b.div(x, kept));
  return b.select(b.equal(kept, 0.0), x, b.mul(b.log(sum), correction));
}

Tensor expMinusOne(GraphBuilder &b, Tensor x) {
  return b.mul(b.create<nn::TanhOp>(b.mul(x, 0.5)), b.add(b.exp(x), 1.0));
}

Tensor logSumExpBelow(GraphBuilder &b, Tensor x, Tensor peak,
                      ArrayRef<int64_t> axes) {
  // A peak's term is 1, which would swallow the others, so peaks are counted.
  // Each sum has a comparison of its own, since a shared one would be stored.
  Tensor peaks = b.sum(b.cast(b.equal(x, peak), x.elementType()), axes);
  Tensor gap = b.sub(x, peak);
  Tensor others = b.sum(b.select(b.equal(gap, 0.0), 0.0, b.exp(gap)), axes);
  return logOfOnePlus(b, b.add(others, b.sub(peaks, 1.0)));
}

/// Extends a function of |x| to an odd one.
static Tensor withSignOf(GraphBuilder &b, Tensor x, Tensor magnitude) {
  return b.select(b.less(x, 0.0), b.neg(magnitude),
                  b.select(b.equal(x, 0.0), x, magnitude));
}

/// Beyond this, x^2 + 1 and x^2 - 1 round to x^2, which might overflow.
constexpr double hugeArgument = 0x1p28;

static Tensor tangent(GraphBuilder &b, Tensor x) {
  return b.div(b.create<nn::SinOp>(x), b.create<nn::CosOp>(x));
}

static Tensor arcTangent(GraphBuilder &b, Tensor x) {
  return b.create<nn::AtanOp>(x);
}

static Tensor arcSine(GraphBuilder &b, Tensor x) {
  return arcTangent(b, b.div(x, b.sqrt(b.mul(b.sub(1.0, x), b.add(1.0, x)))));
}

static Tensor arcCosine(GraphBuilder &b, Tensor x) {
  return b.mul(arcTangent(b, b.sqrt(b.div(b.sub(1.0, x), b.add(1.0, x)))), 2.0);
}

/// exp(|x|) alone would overflow too early.
static Tensor hyperbolicCosine(GraphBuilder &b, Tensor x) {
  Tensor root = b.exp(b.mul(b.abs(x), 0.5)),
         half = b.mul(b.mul(root, 0.5), root);
  return b.add(half, b.div(0.25, half));
}

static Tensor hyperbolicSine(GraphBuilder &b, Tensor x) {
  return b.mul(b.create<nn::TanhOp>(x), hyperbolicCosine(b, x));
}

static Tensor areaSine(GraphBuilder &b, Tensor x) {
  Tensor a = b.abs(x), square = b.mul(a, a), isHuge = b.less(hugeArgument, a);
  Tensor excess =
      b.add(a, b.div(square, b.add(b.sqrt(b.add(square, 1.0)), 1.0)));
  Tensor y = logOfOnePlus(b, b.select(isHuge, b.sub(a, 1.0), excess));
  return withSignOf(b, x, b.select(isHuge, b.add(y, std::numbers::ln2), y));
}

static Tensor areaCosine(GraphBuilder &b, Tensor x) {
  Tensor above = b.sub(x, 1.0), isHuge = b.less(hugeArgument, x);
  Tensor excess = b.add(above, b.mul(b.sqrt(above), b.sqrt(b.add(x, 1.0))));
  Tensor y = logOfOnePlus(b, b.select(isHuge, above, excess));
  return b.select(isHuge, b.add(y, std::numbers::ln2), y);
}

static Tensor areaTangent(GraphBuilder &b, Tensor x) {
  Tensor a = b.abs(x);
  return withSignOf(
      b, x, b.mul(logOfOnePlus(b, b.div(b.add(a, a), b.sub(1.0, a))), 0.5));
}

/// `expMinusOne` halves its argument, which loses a bit of a denormal one.
static Tensor expMinusOneDownToZero(GraphBuilder &b, Tensor x) {
  return b.select(b.less(b.abs(x), 0x1p-60), x, expMinusOne(b, x));
}

template <Tensor (*Function)(GraphBuilder &, Tensor)>
static void convertFunction(Node &node, GraphBuilder &b) {
  Tensor x = node.floatInput(0);
  node.setOutput(b.cast(Function(b, b.widen(x)), x.elementType()));
}

void registerTranscendentals(Registry &registry) {
  registry.add("Acos", 7, convertFunction<arcCosine>);
  registry.add("Acosh", 9, convertFunction<areaCosine>);
  registry.add("Asin", 7, convertFunction<arcSine>);
  registry.add("Asinh", 9, convertFunction<areaSine>);
  registry.add("Atan", 7, convertFunction<arcTangent>);
  registry.add("Atanh", 9, convertFunction<areaTangent>);
  registry.add("Cosh", 9, convertFunction<hyperbolicCosine>);
  registry.add("Expm1", 29, convertFunction<expMinusOneDownToZero>);
  registry.add("Log1p", 29, convertFunction<logOfOnePlus>);
  registry.add("Sinh", 9, convertFunction<hyperbolicSine>);
  registry.add("Tan", 7, convertFunction<tangent>);
}

} // namespace oc::frontend
