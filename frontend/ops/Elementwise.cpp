// Arithmetic, comparisons, logic and casts.

#include "frontend/Registry.h"
#include "frontend/ShapeFolding.h"
#include "frontend/TensorData.h"

namespace oc::frontend {

template <typename Op>
static void convertUnary(Node &node, Builder &b) {
  node.setOutput(b.create<Op>(node.input(0)));
}

template <typename Op>
static void convertFloatUnary(Node &node, Builder &b) {
  node.setOutput(b.create<Op>(node.floatInput(0)));
}

/// Before opset 7 only the second operand broadcasts, starting at `axis`.
static Tensor secondOperand(Node &node, Builder &b) {
  Tensor x = node.input(0), y = node.input(1);
  if (node.opset() >= 7)
    return y;
  node.ignore("broadcast"); // without it the shapes are equal anyway
  if (node.has("axis")) {
    int64_t missing = x.rank() - node.axis("axis", x) - y.rank();
    y = b.reshape(y,
                  nn::join(y.shape(), Shape(std::max<int64_t>(missing, 0), 1)));
  }
  return b.broadcastOnto(y, x.shape(), "the second operand");
}

template <typename Op>
static void convertBinary(Node &node, Builder &b) {
  node.setOutput(b.apply<Op>(node.input(0), secondOperand(node, b)));
}

template <typename Op>
static void convertSwapped(Node &node, Builder &b) {
  node.setOutput(b.apply<Op>(secondOperand(node, b), node.input(0)));
}

template <typename Op>
static void convertVariadic(Node &node, Builder &b) {
  SmallVector<Tensor> inputs = node.inputs();
  Tensor result = inputs.front();
  for (Tensor next : llvm::drop_begin(inputs))
    result = b.apply<Op>(result, next);
  node.setOutput(result);
}

static void convertDiv(Node &node, Builder &b) {
  Tensor divisor = secondOperand(node, b);
  Tensor quotient = b.div(node.input(0), divisor);
  if (!divisor.isFloat()) {
    Tensor isZero = b.cast(b.apply<nn::EqualOp>(divisor, 0.0), b.int64Type());
    if (!knownElements(isZero))
      isZero =
          b.reduce(nn::Reduction::Max, isZero, axisRange(0, isZero.rank()));
    Dim isUnused = nn::isEqual(quotient.numElements(), 0);
    for (const Dim &zero : b.readIntegers(isZero))
      b.require(nn::max(nn::isLess(zero, 1), isUnused),
                "integer division by zero");
  }
  node.setOutput(quotient);
}

static void convertPow(Node &node, Builder &b) {
  Tensor base = node.floatInput(0), exponent = secondOperand(node, b);
  // The exponent has a type of its own, whose values must not be rounded.
  Type type = nn::computeType(base.elementType());
  bool isExact = nn::computeType(exponent.elementType()).isF32();
  if (DenseElementsAttr dense = nn::matchDense(exponent);
      !isExact && dense && dense.size() == 1) {
    double value = b.readReals(exponent)->front();
    isExact = static_cast<float>(value) == value;
  }
  if (!isExact)
    type = b.doubleType();
  Tensor power = b.apply<nn::PowOp>(b.cast(base, type), b.cast(exponent, type));
  node.setOutput(b.cast(power, base.elementType()));
}

static void convertReciprocal(Node &node, Builder &b) {
  node.setOutput(b.div(1.0, node.floatInput(0)));
}

static void convertIsNaN(Node &node, Builder &b) {
  Tensor x = node.floatInput(0);
  node.setOutput(b.create<nn::NotOp>(b.create<nn::EqualOp>(x, x)));
}

static void convertWhere(Node &node, Builder &b) {
  node.setOutput(b.select(node.input(0), node.input(1), node.input(2)));
}

static void convertCast(Node &node, Builder &b) {
  // These two concern only the 8-bit floats.
  node.ignore("saturate");
  node.ignore("round_mode");
  int64_t code =
      node.opset() < 6 ? elementTypeCode(node.text("to")) : node.integer("to");
  node.setOutput(b.cast(node.input(0), elementType(code, *b.getContext())));
}

static void convertIdentity(Node &node, Builder &) {
  node.setOutput(node.input(0));
}

void registerElementwise(Registry &registry) {
  registry.add("Abs", 1, convertUnary<nn::AbsOp>);
  registry.add("Add", 1, convertBinary<nn::AddOp>);
  registry.add("And", 1, convertBinary<nn::AndOp>);
  registry.add("Cast", 1, convertCast);
  registry.add("Ceil", 1, convertFloatUnary<nn::CeilOp>);
  registry.add("Cos", 7, convertFloatUnary<nn::CosOp>);
  registry.add("Div", 1, convertDiv);
  registry.add("Equal", 1, convertBinary<nn::EqualOp>);
  registry.add("Erf", 9, convertFloatUnary<nn::ErfOp>);
  registry.add("Exp", 1, convertFloatUnary<nn::ExpOp>);
  registry.add("Floor", 1, convertFloatUnary<nn::FloorOp>);
  registry.add("Greater", 1, convertSwapped<nn::LessOp>);
  registry.add("GreaterOrEqual", 12, convertSwapped<nn::LessEqualOp>);
  registry.add("Identity", 1, convertIdentity);
  registry.add("IsNaN", 9, convertIsNaN);
  registry.add("Less", 1, convertBinary<nn::LessOp>);
  registry.add("LessOrEqual", 12, convertBinary<nn::LessEqualOp>);
  registry.add("Log", 1, convertFloatUnary<nn::LogOp>);
  registry.add("Max", 1, convertVariadic<nn::MaxOp>);
  registry.add("Min", 1, convertVariadic<nn::MinOp>);
  registry.add("Mul", 1, convertBinary<nn::MulOp>);
  registry.add("Neg", 1, convertUnary<nn::NegOp>);
  registry.add("Not", 1, convertUnary<nn::NotOp>);
  registry.add("Or", 1, convertBinary<nn::OrOp>);
  registry.add("Pow", 1, convertPow);
  registry.add("Reciprocal", 1, convertReciprocal);
  registry.add("Round", 11, convertFloatUnary<nn::RoundOp>);
  registry.add("Sigmoid", 1, convertFloatUnary<nn::SigmoidOp>);
  registry.add("Sin", 7, convertFloatUnary<nn::SinOp>);
  registry.add("Sqrt", 1, convertFloatUnary<nn::SqrtOp>);
  registry.add("Sub", 1, convertBinary<nn::SubOp>);
  registry.add("Sum", 1, convertVariadic<nn::AddOp>);
  registry.add("Tanh", 1, convertFloatUnary<nn::TanhOp>);
  registry.add("Where", 9, convertWhere);
}

} // namespace oc::frontend
