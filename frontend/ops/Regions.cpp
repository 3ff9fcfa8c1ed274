// The poolings of regions of interest.

#include "frontend/graph/Registry.h"
#include "frontend/ops/Bounds.h"
#include "frontend/ops/Interpolation.h"
#include "frontend/ops/Windows.h"

namespace oc::frontend {

/// The largest of some counts, which are whole floats.
static Dim largestCount(GraphBuilder &b, Tensor counts) {
  Tensor largest = b.reduce(nn::Reduction::Max, b.cast(counts, b.int64Type()),
                            axisRange(0, counts.rank()));
  return b.readShape(b.max(largest, 0.0)).front();
}

/// Both poolings work in a shape of [regions, bins down, bins across, samples
/// down, samples across], where every region has as many samples as the
/// largest.
constexpr int64_t regionRank = 5;

static void convertRoiAlign(Node &node, GraphBuilder &b) {
  Tensor input = node.floatInput(0), x = b.widen(input),
         regions = b.cast(node.floatInput(1, 2), x.elementType());
  b.require(x.rank() == 4, "X has shape {}, but needs four axes", {x.shape()});
  Tensor samples = requireBelow(
      b, b.requireLength(node.input(2), regions.size(0), "batch_indices"),
      x.size(0), "batch_indices");
  bool isCentered =
      node.opset() >= 16 &&
      node.choice("coordinate_transformation_mode",
                  {"half_pixel", "output_half_pixel"}) == "half_pixel";
  regions = b.sub(b.mul(b.requireShape(regions, {regions.size(0), 4}, "rois"),
                        node.real("spatial_scale", 1)),
                  isCentered ? 0.5 : 0.0);
  bool isAverage = node.choice("mode", {"avg", "max"}) == "avg";
  int64_t ratio = node.integer("sampling_ratio", 0),
          bins[] = {node.integer("output_height", 1),
                    node.integer("output_width", 1)};
  if (ratio < 0)
    refuse("sampling_ratio is {0}, but must not be negative", ratio);
  if (bins[0] < 1 || bins[1] < 1)
    refuse("output_height {0} and output_width {1} must be positive", bins[0],
           bins[1]);
  auto steps = [&](const Dim &count, int64_t axis) {
    return b.cast(b.alongAxis(b.iota(count), axis, regionRank),
                  x.elementType());
  };

  SmallVector<Taps> axes;
  Tensor total = b.full({}, x.elementType(), 1),
         isUsed = b.full({}, b.boolType(), 1);
  for (int64_t axis : {0, 1}) {
    auto corner = [&](int64_t column) {
      return b.alongAxis(b.pick(regions, 1, column), 0, regionRank);
    };
    Tensor start = corner(1 - axis), extent = b.sub(corner(3 - axis), start);
    Tensor bin = b.div(isCentered ? extent : b.max(extent, 1.0),
                       static_cast<double>(bins[axis]));
    Tensor count = ratio > 0 ? b.full({}, x.elementType(), double(ratio))
                             : b.max(b.create<nn::CeilOp>(bin), 0.0);
    Tensor sample = steps(ratio > 0 ? ratio : largestCount(b, count), 3 + axis);
    Tensor at = b.add(b.add(start, b.mul(steps(bins[axis], 1 + axis), bin)),
                      b.div(b.mul(b.add(sample, 0.5), bin), count));
    // Beyond an edge both taps read it, and its largest weight must be 1.
    Tensor last = b.scalar(x.size(2 + axis) - 1, x.elementType());
    Taps taps = linearTaps(b, isAverage ? at : b.clamp(at, 0.0, last));
    for (Tap &tap : taps)
      tap.isInside =
          b.both(b.lessEqual(-1.0, at),
                 b.lessEqual(at, b.scalar(x.size(2 + axis), x.elementType())));
    axes.push_back(taps);
    total = b.mul(total, count);
    isUsed = b.both(isUsed, b.less(sample, count));
  }
  // ONNX takes the maximum of the weighted corners, not of their sums.
  Tensor values =
      interpolate(b, channelsLast(b, x), b.alongAxis(samples, 0, regionRank),
                  axes, isAverage ? nn::Reduction::Sum : nn::Reduction::Max);
  isUsed = b.insertAxis(isUsed, regionRank);
  total = b.insertAxis(total, total.rank());
  Tensor y = isAverage
                 ? b.div(b.sum(b.select(isUsed, values, 0.0), {3, 4}), total)
                 : b.reduce(nn::Reduction::Max,
                            b.select(isUsed, values, -HUGE_VAL), {3, 4});
  y = b.reshape(b.select(b.less(0.0, total), y, 0.0),
                {regions.size(0), bins[0], bins[1], x.size(1)});
  node.setOutput(channelsFirst(b, b.cast(y, input.elementType())));
}

static void convertMaxRoiPool(Node &node, GraphBuilder &b) {
  Tensor x = node.floatInput(0);
  Type type = nn::computeType(x.elementType());
  Tensor regions = b.cast(node.floatInput(1, 2), type);
  b.require(x.rank() == 4, "X has shape {}, but needs four axes", {x.shape()});
  regions = b.requireShape(regions, {regions.size(0), 5}, "rois");
  Axes bins = perAxis(node, "pooled_shape", 2, 1);
  float scale = node.real("spatial_scale", 1);
  if (!(scale > 0))
    refuse("spatial_scale is {0}, but must be positive", scale);
  auto column = [&](int64_t number) {
    return b.alongAxis(b.pick(regions, 1, number), 0, regionRank);
  };
  auto steps = [&](const Dim &count, int64_t axis) {
    return b.cast(b.alongAxis(b.iota(count), axis, regionRank), type);
  };
  auto corner = [&](int64_t number) { // rounded away from zero
    Tensor scaled = b.mul(column(number), scale),
           whole = b.floor(b.add(b.abs(scaled), 0.5));
    return b.select(b.less(scaled, 0.0), b.neg(whole), whole);
  };

  SmallVector<Taps> axes;
  Tensor isFilled = b.full({}, b.boolType(), 1);
  for (int64_t axis : {0, 1}) {
    Tensor start = corner(2 - axis), size = b.scalar(x.size(2 + axis), type),
           number = steps(bins[axis], 1 + axis);
    Tensor bin = b.div(b.max(b.add(b.sub(corner(4 - axis), start), 1.0), 1.0),
                       static_cast<double>(bins[axis]));
    Tensor first =
        b.clamp(b.add(b.floor(b.mul(number, bin)), start), 0.0, size);
    Tensor end = b.clamp(
        b.add(b.create<nn::CeilOp>(b.mul(b.add(number, 1.0), bin)), start), 0.0,
        size);
    // A short bin reads its last pixel again.
    axes.push_back({{b.min(
        b.add(first, steps(largestCount(b, b.sub(end, first)), 3 + axis)),
        b.sub(end, 1.0))}});
    isFilled = b.both(isFilled, b.less(first, end));
  }
  Tensor samples = requireBelow(b, b.cast(column(0), b.int64Type()), x.size(0),
                                "the first column of rois");
  Tensor y =
      b.reduce(nn::Reduction::Max,
               interpolate(b, channelsLast(b, x), samples, axes), {3, 4});
  y = b.select(b.insertAxis(isFilled, regionRank), y, 0.0);
  node.setOutput(channelsFirst(
      b, b.reshape(y, {regions.size(0), bins[0], bins[1], x.size(1)})));
}

void registerRegions(Registry &registry) {
  registry.add("MaxRoiPool", 1, convertMaxRoiPool);
  registry.add("RoiAlign", 10, convertRoiAlign);
}

} // namespace oc::frontend
