// Operators that combine all elements along some axes.

#include "frontend/builder/ControlFlow.h"
#include "frontend/graph/Registry.h"
#include "frontend/ops/Selections.h"
#include "frontend/ops/Transcendentals.h"

#include <numbers>

namespace oc::frontend {

/// Gives its result in any type, with a size of 1 on `axes`, which may be none.
using Reducer = Tensor (*)(GraphBuilder &, Tensor x, ArrayRef<int64_t> axes);

/// `x` in a type in which a root or a logarithm can be taken.
static Tensor asReal(GraphBuilder &b, Tensor x) {
  return x.isFloat() ? b.widen(x) : b.cast(x, b.doubleType());
}

template <nn::Reduction Kind>
static Tensor reducePlainly(GraphBuilder &b, Tensor x, ArrayRef<int64_t> axes) {
  return b.reduce(Kind, x.isBool() ? b.cast(x, b.uint8Type()) : x, axes);
}

/// A sum of 64-bit integers may wrap, so quotients and remainders are summed
/// apart. The result is rounded toward zero.
static Tensor meanOfLongIntegers(GraphBuilder &b, Tensor x,
                                 ArrayRef<int64_t> axes) {
  Dim size = 1;
  for (int64_t axis : axes)
    size *= x.size(axis);
  Tensor count = b.scalar(nn::max(size, 1), x.elementType());
  Tensor remainders = b.sum(b.apply<nn::RemOp>(x, count), axes);
  Tensor whole = b.add(b.sum(b.div(x, count), axes), b.div(remainders, count));
  Tensor rest = b.apply<nn::RemOp>(remainders, count);
  auto straddle = [&](Tensor low, Tensor high) {
    return b.cast(b.both(b.less(low, 0.0), b.less(0.0, high)), x.elementType());
  };
  return b.sub(b.add(whole, straddle(whole, rest)), straddle(rest, whole));
}

static Tensor reduceMean(GraphBuilder &b, Tensor x, ArrayRef<int64_t> axes) {
  return x.elementType().isInteger(64) ? meanOfLongIntegers(b, x, axes)
                                       : b.mean(x, axes);
}

static Tensor reduceL1(GraphBuilder &b, Tensor x, ArrayRef<int64_t> axes) {
  return b.sum(b.abs(x), axes);
}

static Tensor reduceSumSquare(GraphBuilder &b, Tensor x,
                              ArrayRef<int64_t> axes) {
  x = b.widen(x);
  return b.sum(b.mul(x, x), axes);
}

static Tensor reduceL2(GraphBuilder &b, Tensor x, ArrayRef<int64_t> axes) {
  return b.sqrt(reduceSumSquare(b, asReal(b, x), axes));
}

static Tensor reduceLogSum(GraphBuilder &b, Tensor x, ArrayRef<int64_t> axes) {
  return b.log(b.sum(asReal(b, x), axes));
}

static Tensor reduceLogSumExp(GraphBuilder &b, Tensor x,
                              ArrayRef<int64_t> axes) {
  x = asReal(b, x);
  Tensor peak = b.reduce(nn::Reduction::Max, x, axes);
  peak = b.select(b.less(b.abs(peak), HUGE_VAL), peak, 0.0);
  return b.add(logSumExpBelow(b, x, peak, axes), peak);
}

/// A scalar is reduced as a vector of one, and stays a scalar. PyTorch allows
/// that after a `squeeze`, and so does ONNX Runtime.
static Tensor reducedInput(Node &node, GraphBuilder &b) {
  return node.input(0).rank() == 0 ? b.flatten(node.input(0)) : node.input(0);
}

static bool keepsAxes(Node &node) {
  return node.strictFlag("keepdims", true) && node.input(0).rank() > 0;
}

/// The axes became an input in opset `AxesInputSince`.
template <Reducer Reduce, int64_t AxesInputSince = 18>
static void convertReduction(Node &node, GraphBuilder &b) {
  Tensor x = reducedInput(node, b);
  AxisList axes = node.axisList(1, AxesInputSince, x.rank());
  if ((!node.strictFlag("noop_with_empty_axes") || node.input(0).rank() == 0) &&
      axes.empty())
    axes = AxisList::first(b, x.rank(), x.rank());

  // An axis that only the call decides on is split into a part that stays and
  // one that is reduced. One of the two has size 1.
  auto sizeOrOne = [&](const Dim &hasSize, const Dim &size) {
    // Unlike `choose`, this is one term, so the shape's product stays short.
    return size == 1 ? size
                     : b.abbreviate(nn::max(hasSize * size, 1 - hasSize));
  };
  Shape split, kept;
  Axes reduced;
  for (int64_t axis : axisRange(0, x.rank())) {
    Dim isReduced = axes.contains(axis);
    kept.push_back(sizeOrOne(1 - isReduced, x.size(axis)));
    if (isReduced != 1)
      split.push_back(kept.back());
    if (isReduced != 0) {
      reduced.push_back(std::ssize(split));
      split.push_back(sizeOrOne(isReduced, x.size(axis)));
    }
  }
  Tensor y = b.cast(Reduce(b, b.reshape(x, split), reduced), x.elementType());
  node.setOutput(
      b.reshape(y, keepsAxes(node) ? kept : axes.dropFrom(x.shape())));
}

template <Reducer Reduce>
static void convertGlobalPool(Node &node, GraphBuilder &b) {
  Tensor x = node.floatInput(0, /*minRank=*/2);
  node.setOutput(Reduce(b, x, axisRange(2, x.rank())));
}

static void convertGlobalLpPool(Node &node, GraphBuilder &b) {
  Tensor x = node.floatInput(0, /*minRank=*/2);
  auto p = static_cast<double>(node.integer("p", 2));
  Tensor total =
      b.sum(b.apply<nn::PowOp>(b.abs(b.widen(x)), p), axisRange(2, x.rank()));
  node.setOutput(b.cast(b.apply<nn::PowOp>(total, 1 / p), x.elementType()));
}

static void convertLpNormalization(Node &node, GraphBuilder &b) {
  Tensor input = node.floatInput(0), x = b.widen(input);
  int64_t p = node.integer("p", 2);
  if (p != 1 && p != 2)
    refuse("p is {0}, but must be 1 or 2", p);
  Tensor norm = (p == 1 ? reduceL1 : reduceL2)(b, x, node.axis("axis", x, -1));
  node.setOutput(b.cast(b.select(b.equal(norm, 0.0), 0.0, b.div(x, norm)),
                        input.elementType()));
}

/// A NaN counts as the extreme.
template <nn::Reduction Kind>
static void convertArgExtreme(Node &node, GraphBuilder &b) {
  Tensor x = reducedInput(node, b);
  int64_t axis = node.axis("axis", x, 0);
  Dim size = x.size(axis);
  Tensor isExtreme =
      b.either(b.equal(x, b.reduce(Kind, x, axis)), b.invert(b.equal(x, x)));
  Tensor y =
      firstPositions(b, isExtreme, axis, node.strictFlag("select_last_index"));
  b.require(nn::max(nn::isLess(0, size), nn::isEqual(y.numElements(), 0)),
            "axis {} is empty", {Dim(axis)});
  node.setOutput(keepsAxes(node) ? y : b.pick(y, axis, 0));
}

template <nn::Reduction Kind>
static void convertCumulative(Node &node, GraphBuilder &b) {
  Tensor input = node.input(0);
  Tensor x = b.reshape(
      input, AxisList(b, b.readInteger(node.input(1), "axis"), input.rank())
                 .around(input.shape()));
  bool isReversed = node.strictFlag("reverse");
  if (isReversed)
    x = b.reverse(x, 1);
  if (node.strictFlag("exclusive"))
    x = b.slice(
        b.pad(x, 1, 1, 0,
              b.full({}, x.elementType(), Kind == nn::Reduction::Product)),
        1, 0, x.size(1));
  x = b.create<nn::ScanOp>(Kind, x);
  node.setOutput(b.reshape(isReversed ? b.reverse(x, 1) : x, input.shape()));
}

/// log(exp(x) + exp(y))
static Tensor logAddExp(GraphBuilder &b, Tensor x, Tensor y) {
  // Equal infinities have no difference.
  Tensor excess = logOfOnePlus(b, b.exp(b.neg(b.abs(b.sub(x, y)))));
  return b.add(b.max(x, y), b.select(b.equal(x, y), std::numbers::ln2, excess));
}

/// Each pass doubles the number of elements that a result covers. So the passes
/// are vector code, and a result is rounded only once in each.
static void convertLogCumSumExp(Node &node, GraphBuilder &b) {
  Tensor input = node.floatInput(0),
         x = b.around(b.widen(input), node.axis("axis", input, 0));
  Dim length = x.size(1), passes;
  for (int64_t covered = 1; covered < nn::maxAxisSize; covered *= 2)
    passes += nn::isLess(covered, length);
  auto pass = [&](const Dim &number, ArrayRef<Tensor> state) {
    Tensor y = state.front(),
           sources = b.sub(b.iota(length),
                           b.apply<nn::ShiftLeftOp>(1.0, b.index(number)));
    Tensor joined = logAddExp(b, y, b.gather(y, b.max(sources, 0.0), 1));
    return Tensors{b.select(b.insertAxis(b.less(sources, 0.0), 1), y, joined)};
  };
  x = repeat(b, b.abbreviate(passes), x, pass).front();
  node.setOutput(b.reshape(b.cast(x, input.elementType()), input.shape()));
}

void registerReductions(Registry &registry) {
  using enum nn::Reduction;
  registry.add("ArgMax", 1, convertArgExtreme<Max>);
  registry.add("ArgMin", 1, convertArgExtreme<Min>);
  registry.add("CumProd", 26, convertCumulative<Product>);
  registry.add("CumSum", 11, convertCumulative<Sum>);
  registry.add("GlobalAveragePool", 1, convertGlobalPool<reduceMean>);
  registry.add("GlobalLpPool", 2, convertGlobalLpPool);
  registry.add("GlobalMaxPool", 1, convertGlobalPool<reducePlainly<Max>>);
  registry.add("LogCumSumExp", 29, convertLogCumSumExp);
  registry.add("LpNormalization", 1, convertLpNormalization);
  registry.addDefined("NegativeLogLikelihoodLoss", 12);
  registry.add("ReduceL1", 1, convertReduction<reduceL1>);
  registry.add("ReduceL2", 1, convertReduction<reduceL2>);
  registry.add("ReduceLogSum", 1, convertReduction<reduceLogSum>);
  registry.add("ReduceLogSumExp", 1, convertReduction<reduceLogSumExp>);
  registry.add("ReduceMax", 1, convertReduction<reducePlainly<Max>>);
  registry.add("ReduceMean", 1, convertReduction<reduceMean>);
  registry.add("ReduceMin", 1, convertReduction<reducePlainly<Min>>);
  registry.add("ReduceProd", 1, convertReduction<reducePlainly<Product>>);
  registry.add("ReduceSum", 1, convertReduction<reducePlainly<Sum>, 13>);
  registry.add("ReduceSumSquare", 1, convertReduction<reduceSumSquare>);
  registry.addDefined("SoftmaxCrossEntropyLoss", 12);
}

} // namespace oc::frontend
