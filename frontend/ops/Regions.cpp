// The poolings of regions of interest.

#include "frontend/graph/Registry.h"
#include "frontend/ops/Bounds.h"
#include "frontend/ops/Interpolation.h"
#include "frontend/ops/Selections.h"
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

namespace {
struct Alignment {
  bool isCentered, isAverage;
  /// The samples along each side of a bin, or 0 for one for each pixel.
  int64_t ratio, bins[2];

  /// The side of a bin along an axis, and its samples, for each of `regions`.
  std::pair<Tensor, Tensor> measure(GraphBuilder &b, Tensor regions,
                                    int64_t axis) const;
  /// `pixels` and the result are channels-last.
  Tensor pool(GraphBuilder &b, Tensor pixels, Tensor regions,
              Tensor samples) const;
};
} // namespace

static Tensor cornerOf(GraphBuilder &b, Tensor regions, int64_t column) {
  return b.alongAxis(b.pick(regions, 1, column), 0, regionRank);
}

std::pair<Tensor, Tensor> Alignment::measure(GraphBuilder &b, Tensor regions,
                                             int64_t axis) const {
  Tensor extent =
      b.sub(cornerOf(b, regions, 3 - axis), cornerOf(b, regions, 1 - axis));
  Tensor bin = b.div(isCentered ? extent : b.max(extent, 1.0),
                     static_cast<double>(bins[axis]));
  return {bin, ratio > 0 ? b.full({}, bin.elementType(), double(ratio))
                         : b.max(b.create<nn::CeilOp>(bin), 0.0)};
}

Tensor Alignment::pool(GraphBuilder &b, Tensor pixels, Tensor regions,
                       Tensor samples) const {
  Type type = pixels.elementType();
  auto steps = [&](const Dim &count, int64_t axis) {
    return b.cast(b.alongAxis(b.iota(count), axis, regionRank), type);
  };
  SmallVector<Taps> axes;
  Tensor total = b.full({}, type, 1), isUsed = b.full({}, b.boolType(), 1);
  for (int64_t axis : {0, 1}) {
    auto [bin, count] = measure(b, regions, axis);
    Tensor sample = steps(ratio > 0 ? ratio : largestCount(b, count), 3 + axis);
    Tensor at = b.add(b.add(cornerOf(b, regions, 1 - axis),
                            b.mul(steps(bins[axis], 1 + axis), bin)),
                      b.div(b.mul(b.add(sample, 0.5), bin), count));
    // Beyond an edge both taps read it, and its largest weight must be 1.
    Dim size = pixels.size(1 + axis);
    Taps taps = linearTaps(
        b, isAverage ? at : b.clamp(at, 0.0, b.scalar(size - 1, type)));
    for (Tap &tap : taps)
      tap.isInside =
          b.both(b.lessEqual(-1.0, at), b.lessEqual(at, b.scalar(size, type)));
    axes.push_back(taps);
    total = b.mul(total, count);
    isUsed = b.both(isUsed, b.less(sample, count));
  }
  // ONNX takes the maximum of the weighted corners, not of their sums.
  Tensor values =
      interpolate(b, pixels, b.alongAxis(samples, 0, regionRank), axes,
                  isAverage ? nn::Reduction::Sum : nn::Reduction::Max);
  isUsed = b.insertAxis(isUsed, regionRank);
  total = b.insertAxis(total, total.rank());
  Tensor y = isAverage
                 ? b.div(b.sum(b.select(isUsed, values, 0.0), {3, 4}), total)
                 : b.reduce(nn::Reduction::Max,
                            b.select(isUsed, values, -HUGE_VAL), {3, 4});
  return b.reshape(b.select(b.less(0.0, total), y, 0.0),
                   {regions.size(0), bins[0], bins[1], pixels.size(3)});
}

/// Takes regions of about one size together, so that a large one does not make
/// all take its number of samples.
static Tensor poolBySize(GraphBuilder &b, const Alignment &alignment,
                         Tensor pixels, Tensor regions, Tensor samples) {
  constexpr double sizes = 1 << 20;
  Tensor groups = b.index(0);
  for (int64_t axis : {0, 1}) {
    Tensor count = b.flatten(alignment.measure(b, regions, axis).second);
    groups = b.add(b.mul(groups, sizes),
                   b.min(b.cast(count, b.int64Type()), sizes - 1));
  }
  Shape shape{regions.size(0), alignment.bins[0], alignment.bins[1],
              pixels.size(3)};
  Dim width = nn::product(ArrayRef(shape).drop_front());
  auto poolGroup = [&](Tensor all, const Dim &, Tensor places) {
    Tensor y = alignment.pool(b, pixels, b.gather(regions, places, 0),
                              b.gather(samples, places, 0));
    return b.scatter(all, places, b.reshape(y, {places.size(0), width}));
  };
  return b.reshape(
      forEachGroup(b, groups,
                   b.full({shape[0], width}, pixels.elementType(), 0),
                   poolGroup),
      shape);
}

static void convertRoiAlign(Node &node, GraphBuilder &b) {
  Tensor input = node.floatInput(0), x = b.widen(input),
         regions = b.cast(node.floatInput(1, 2), x.elementType());
  b.require(x.rank() == 4, "X has shape {}, but needs four axes", {x.shape()});
  Tensor samples = requireBelow(
      b, b.requireLength(node.input(2), regions.size(0), "batch_indices"),
      x.size(0), "batch_indices");
  Alignment alignment{.isCentered =
                          node.opset() >= 16 &&
                          node.choice("coordinate_transformation_mode",
                                      {"half_pixel", "output_half_pixel"}) ==
                              "half_pixel",
                      .isAverage = node.choice("mode", {"avg", "max"}) == "avg",
                      .ratio = node.integer("sampling_ratio", 0),
                      .bins = {node.integer("output_height", 1),
                               node.integer("output_width", 1)}};
  if (alignment.ratio < 0)
    refuse("sampling_ratio is {0}, but must not be negative", alignment.ratio);
  if (auto [height, width] = alignment.bins; height < 1 || width < 1)
    refuse("output_height {0} and output_width {1} must be positive", height,
           width);
  regions = b.sub(b.mul(b.requireShape(regions, {regions.size(0), 4}, "rois"),
                        node.real("spatial_scale", 1)),
                  alignment.isCentered ? 0.5 : 0.0);
  Tensor pixels = channelsLast(b, x),
         y = alignment.ratio > 0
                 ? alignment.pool(b, pixels, regions, samples)
                 : poolBySize(b, alignment, pixels, regions, samples);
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
