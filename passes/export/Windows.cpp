// Convolutions and poolings. Upstream's ops have no padding of their own, so
// the input is padded first.

#include "dialects/nn/Window.h"
#include "dialects/nn/Winograd.h"
#include "passes/codegen/builder/Conversions.h"
#include "passes/codegen/elements/Reduction.h"
#include "passes/export/Converters.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace oc::exporting {

using namespace nn;

namespace {
/// How a window slides. All but `result` have the spatial axes only.
struct Sliding {
  Shape taps;
  ArrayRef<int64_t> strides, dilations;
  ArrayRef<Dim> pads;
  Shape result;
};
} // namespace

/// `input` with `fill` around it, so that the first tap is at the origin and
/// the last one inside.
static Array padInput(LinalgBuilder &b, Array input, const Sliding &sliding,
                      Value fill) {
  Shape low(input.rank()), high = low, skipped = low, padded = input.shape;
  for (auto [i, pad] : llvm::enumerate(sliding.pads)) {
    Dim reach = (sliding.result[i + 1] - 1) * sliding.strides[i] +
                (sliding.taps[i] - 1) * sliding.dilations[i] + 1;
    low[i + 1] = max(pad, 0);
    high[i + 1] = max(reach - pad - input.shape[i + 1], 0);
    skipped[i + 1] = max(-pad, 0);
    padded[i + 1] += low[i + 1] + high[i + 1];
  }
  if (padded != input.shape) {
    SmallVector<OpFoldResult> before = b.evaluateMixed(low);
    input.value =
        tensor::PadOp::create(b.code, exportedType(padded, input.element),
                              input.value, before, b.evaluateMixed(high), fill);
    input.shape = padded;
  }
  if (skipped == Shape(input.rank()))
    return input;
  for (auto [size, count] : llvm::zip_equal(padded, skipped))
    size = max(size - count, 0);
  return slice(b, input, skipped, padded);
}

/// The batch and spatial position of a tap, whose loops start at `firstTap`.
static SmallVector<AffineExpr>
tapPosition(LinalgBuilder &b, const Sliding &sliding, size_t firstTap) {
  SmallVector<AffineExpr> index = b.counters(sliding.taps.size() + 1);
  for (auto [i, tap] :
       llvm::enumerate(b.counters(sliding.taps.size(), firstTap)))
    index[i + 1] =
        index[i + 1] * sliding.strides[i] + tap * sliding.dilations[i];
  return index;
}

/// Accumulates into `totals` with the named convolution or pooling `Op`.
template <typename Op>
static Array slideNamed(LinalgBuilder &b, Array totals, const Array &input,
                        const Array &window, const Sliding &sliding) {
  totals.value = Op::create(b.code, totals.value.getType(),
                            ValueRange{input.value, window.value}, totals.value,
                            b.code.getI64TensorAttr(sliding.strides),
                            b.code.getI64TensorAttr(sliding.dilations))
                     .getResult(0);
  return totals;
}

/// The loops are the batch, the positions, the groups, a group's features, the
/// taps and a group's channels.
static Array convolveGroups(LinalgBuilder &b, const Array &input,
                            const Array &filter, const Sliding &sliding,
                            int64_t groups, Type element) {
  auto split = [&](ArrayRef<Dim> shape) {
    return join(shape.drop_back(), {groups, floorDiv(shape.back(), groups)});
  };
  size_t axes = sliding.taps.size(), firstTap = axes + 3;
  AffineExpr group = b.code.getAffineDimExpr(axes + 1),
             feature = b.code.getAffineDimExpr(axes + 2),
             channel = b.code.getAffineDimExpr(firstTap + axes);
  Access data{reshape(b, input, split(input.shape)),
              tapPosition(b, sliding, firstTap)};
  Access weights{reshape(b, filter, split(filter.shape)),
                 b.counters(axes, firstTap)};
  data.index.append({group, channel});
  weights.index.append({channel, group, feature});
  Array sums =
      startReduction(b, Reduction::Sum, split(sliding.result), element);
  return reshape(b, contract(b, sums, {data, weights}, axes + 1),
                 sliding.result);
}

/// `input` is padded. The sums are not yet rounded to `element`.
static Array convolve(LinalgBuilder &b, const Array &input, const Array &filter,
                      const Sliding &sliding, int64_t groups, Type element) {
  Array sums = startReduction(b, Reduction::Sum, sliding.result, element);
  size_t axes = sliding.taps.size();
  if (!suitsNamedOp(sums, {input, filter}))
    return convolveGroups(b, input, filter, sliding, groups, element);
  if (groups == 1 && axes == 1)
    return slideNamed<linalg::Conv1DNwcWcfOp>(b, sums, input, filter, sliding);
  if (groups == 1 && axes == 2)
    return slideNamed<linalg::Conv2DNhwcHwcfOp>(b, sums, input, filter,
                                                sliding);
  if (groups == 1 && axes == 3)
    return slideNamed<linalg::Conv3DNdhwcDhwcfOp>(b, sums, input, filter,
                                                  sliding);
  if (axes == 2 && input.shape.back() == groups && sums.shape.back() == groups)
    return slideNamed<linalg::DepthwiseConv2DNhwcHwcOp>(
        b, sums, input, reshape(b, filter, join(sliding.taps, Dim(groups))),
        sliding);
  return convolveGroups(b, input, filter, sliding, groups, element);
}

static Value zeroOf(LinalgBuilder &b, Type element) {
  return b.code.constant(b.code.getZeroAttr(exportedElement(element)));
}

Array convert(LinalgBuilder &b, ConvOp op) {
  Array input = b.get(op.getInput()), filter = b.get(op.getFilter());
  Sliding sliding{Shape(ArrayRef(filter.shape).drop_back(2)), op.getStrides(),
                  op.getDilations(), op.getPads().getValues(),
                  shapeOf(op.getType())};
  if (!op.getUnpadded())
    input = padInput(b, input, sliding,
                     op.getFill() ? b.extract(b.get(op.getFill()), {})
                                  : zeroOf(b, input.element));
  Type element = op.getType().getElementType();
  Array sums = convolve(b, input, filter, sliding,
                        static_cast<int64_t>(op.getGroups()), element);
  return finishReduction(b, sums, element);
}

/// The `[3, tile + 2]` matrix that undoes a filter's transform along an axis.
/// The outer taps are the values at 0 and infinity, and the middle one is the
/// odd part of the values at the first p and -p.
static Array untransformMatrix(LinalgBuilder &b, int64_t tile, Type element) {
  int64_t points = tile + 2;
  std::vector<double> forward = winogradFilterMatrix(tile);
  auto at = [&](int64_t point, int64_t tap) {
    return forward[3 * point + tap];
  };
  double spread = at(1, 1) / at(1, 0) - at(2, 1) / at(2, 0);
  std::vector<double> inverse(3 * points);
  inverse.front() = 1 / at(0, 0);
  inverse[points + 1] = 1 / (at(1, 0) * spread);
  inverse[points + 2] = -1 / (at(2, 0) * spread);
  inverse.back() = 1 / at(points - 1, 2);
  auto elements = llvm::map_to_vector(inverse, [&](double x) -> Attribute {
    return b.code.getFloatAttr(element, x);
  });
  Shape shape{3, points};
  return {b.code.constant(
              DenseElementsAttr::get(exportedType(shape, element), elements)),
          shape, element};
}

/// Becomes the convolution that it was.
Array convert(LinalgBuilder &b, WinogradOp op) {
  Array input = b.get(op.getInput()), transformed = b.get(op.getFilter());
  Type element = input.element;
  Array matrix = untransformMatrix(b, op.getTile(), computeType(element));
  SmallVector<AffineExpr> d = b.counters(6);
  Shape shape{3, 3, transformed.shape[2], transformed.shape[3]};
  Array filter = contract(b, startReduction(b, Reduction::Sum, shape, element),
                          {{matrix, {d[0], d[4]}},
                           {matrix, {d[1], d[5]}},
                           {transformed, {d[4], d[5], d[2], d[3]}}},
                          2);
  const int64_t ones[] = {1, 1};
  Sliding sliding{
      {3, 3}, ones, ones, op.getPads().getValues(), shapeOf(op.getType())};
  input = padInput(b, input, sliding, zeroOf(b, element));
  return finishReduction(b, convolve(b, input, filter, sliding, 1, element),
                         element);
}

/// Padding could tie with the largest tap, so each tap is tested instead.
static Array findLargestTaps(LinalgBuilder &b, PoolOp op) {
  Array input = b.get(op.getInput());
  Window window(op);
  Type element = op.getType().getElementType();
  return b.generate(shapeOf(op.getType()), element, [&](const Index &index) {
    Lanes best[] = {codegen::identityOf(b.code, Reduction::Max, input.element),
                    b.space.evaluate(-1)};
    auto &[largest, position] = best;
    b.space.loops(window.taps, best, [&](const Index &tap) {
      Index source = window.source(spatialPart(index), tap);
      auto visit = [&] {
        Lanes x =
            b.read(input, join(join(index.front(), source), index.back()));
        Lanes wins = (x > largest) | (position < 0);
        if (x.isFloat())
          wins = wins | (isNan(x) & ~isNan(largest));
        position =
            select(wins, b.space.evaluate(linearize(source, window.inputSizes)),
                   position);
        largest = select(wins, x, largest);
      };
      Lanes inside = b.space.isInside(window, source);
      inside ? b.code.when(inside, best, visit) : visit();
    });
    return codegen::fromIndex(position, element).value();
  });
}

Array convert(LinalgBuilder &b, PoolOp op) {
  if (op.getKind() == Pooling::ArgMax)
    return findLargestTaps(b, op);
  Reduction kind = codegen::reductionOf(op);
  Type element = op.getType().getElementType();
  Sliding sliding{llvm::to_vector_of<Dim, 4>(op.getWindow()), op.getStrides(),
                  op.getDilations(), op.getPads().getValues(),
                  shapeOf(op.getType())};
  Array input =
      padInput(b, b.get(op.getInput()), sliding,
               b.encode(codegen::identityOf(b.code, kind, element), element));
  // Only its shape counts, which bounds the loops over the taps.
  Array window = b.empty(sliding.taps, element);
  Array totals = startReduction(b, kind, sliding.result, element);

  size_t axes = sliding.taps.size(), firstTap = axes + 2;
  if (axes == 2 && isa<FloatType>(element) && suitsNamedOp(totals, input))
    return kind == Reduction::Max
               ? slideNamed<linalg::PoolingNhwcMaxOp>(b, totals, input, window,
                                                      sliding)
               : slideNamed<linalg::PoolingNhwcSumOp>(b, totals, input, window,
                                                      sliding);
  Access data{input, tapPosition(b, sliding, firstTap)};
  data.index.push_back(b.code.getAffineDimExpr(axes + 1));
  totals = reduce(b, kind, totals, {data, {window, b.counters(axes, firstTap)}},
                  axes);
  return finishReduction(b, totals, element);
}

} // namespace oc::exporting
