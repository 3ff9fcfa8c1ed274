// Resize, one axis at a time: a vector of source coordinates, then gathers.
//
// Rounding decides a size and which pixel is nearest, so both are computed in
// f32 by ONNX Runtime's steps. Only f64 data has coordinates in f64.

#include "frontend/builder/SmallTypes.h"
#include "frontend/graph/Registry.h"
#include "frontend/ops/Interpolation.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

namespace oc::frontend {
namespace {
struct ResizedAxis {
  int64_t axis;
  Dim from, to;
  /// Scalars. The region is null unless the mode crops.
  Tensor scale, regionStart, regionEnd;
  bool isUnchanged = false;
  /// Whether `scale` is `to / from`, rounded.
  bool isRatio = false;
};

class Resizer {
public:
  Resizer(Node &node, GraphBuilder &b);
  Tensor run();

private:
  Tensor real(const Dim &value) { return b.scalar(value, coordinateType); }
  Tensor single(const Dim &value) { return b.scalar(value, b.floatType()); }
  Dim readSize(Tensor value);
  Tensor listInput(size_t number, size_t length, StringRef what);
  void planFromScales(Tensor scales);
  void planFromSizes(Tensor sizes);
  void ignoreScalesWithoutEffect();
  Tensor unscale(const ResizedAxis &resized, Tensor length);
  Tensor coordinates(const ResizedAxis &resized);
  int64_t countRepeats(const ResizedAxis &resized);
  Tensor repeatPixels(Tensor x);
  void orderAxes();
  Tensor filteredAlongRows(Tensor x, const ResizedAxis &resized, Tensor at);
  Tensor sample(Tensor x, const ResizedAxis &resized, Tensor positions);
  Tensor nearest(Tensor x, const ResizedAxis &resized, Tensor at);
  Tensor linear(Tensor x, const ResizedAxis &resized, Tensor at,
                function_ref<Tensor(Tensor)> finish = std::identity());
  Tensor placesFor(const ResizedAxis &resized);
  bool takesCorners();
  Tensor filtered(Tensor x, const ResizedAxis &resized, Tensor at);
  Tensor isOutside(const ResizedAxis &resized, Tensor at);

  Node &node;
  GraphBuilder &b;
  Tensor input;
  Type coordinateType;
  SmallVector<ResizedAxis> plan;
  StringRef mode, transform, rounding, policy;
  bool antialias, excludeOutside;
  double extrapolation, cubicCoefficient;
};
} // namespace

Resizer::Resizer(Node &node, GraphBuilder &b)
    : node(node), b(b), input(node.input(0)),
      coordinateType(input.elementType().isF64() ? b.doubleType()
                                                 : b.floatType()),
      mode(node.choice("mode", {"nearest", "linear", "cubic"})),
      transform(
          node.choice("coordinate_transformation_mode",
                      {"half_pixel", "half_pixel_symmetric",
                       "pytorch_half_pixel", "align_corners", "asymmetric",
                       "tf_half_pixel_for_nn", "tf_crop_and_resize"})),
      rounding(
          node.choice("nearest_mode", {"round_prefer_floor",
                                       "round_prefer_ceil", "floor", "ceil"})),
      policy(node.choice("keep_aspect_ratio_policy",
                         {"stretch", "not_larger", "not_smaller"})),
      antialias(node.flag("antialias")),
      excludeOutside(node.flag("exclude_outside")),
      extrapolation(node.real("extrapolation_value", 0)),
      cubicCoefficient(node.real("cubic_coeff_a", -0.75)) {
  if (node.opset() < 11)
    transform = "asymmetric";
}

Dim Resizer::readSize(Tensor value) {
  return b.readShape(b.cast(value, b.int64Type())).front();
}

/// Null if the input is omitted or empty.
Tensor Resizer::listInput(size_t number, size_t length, StringRef what) {
  Tensor list = node.optionalInput(number);
  if (!list || list.numElements() == 0)
    return {};
  return b.requireLength(list, static_cast<int64_t>(length), what);
}

void Resizer::planFromScales(Tensor scales) {
  std::optional<SmallVector<double>> known = b.readReals(scales);
  for (auto [i, resized] : llvm::enumerate(plan)) {
    if (!known) {
      resized.scale = b.cast(b.pick(scales, 0, int64_t(i)), b.floatType());
      Tensor isPositive = b.cast(b.less(0.0, resized.scale), b.int64Type());
      b.require(nn::isLess(0, b.readIntegers(isPositive).front()),
                "a scale is not positive");
      resized.to = readSize(b.mul(single(resized.from), resized.scale));
      continue;
    }
    auto scale = static_cast<float>((*known)[i]);
    if (!(scale > 0 && scale < 0x1p15))
      refuse("scale {0} is not positive, or is too large", scale);
    resized.scale = b.full({}, b.floatType(), scale);
    resized.isUnchanged = scale == 1;
    // A multiple of 1/16 multiplies any sensible size exactly.
    if (std::optional<int64_t> from = resized.from.asConstant())
      resized.to = static_cast<int64_t>(static_cast<float>(*from) * scale);
    else if (float sixteenths = scale * 16;
             sixteenths == std::trunc(sixteenths))
      resized.to = nn::floorDiv(resized.from * int64_t(sixteenths), 16);
    else
      resized.to = readSize(b.mul(single(resized.from), resized.scale));
  }
}

void Resizer::planFromSizes(Tensor sizes) {
  Tensor common;
  for (auto [resized, size] : llvm::zip(plan, b.readShape(sizes))) {
    b.require(nn::max(nn::isLess(0, resized.from), nn::isEqual(size, 0)),
              "an empty axis cannot be resized to {}", {size});
    resized.to = size;
    resized.scale = b.div(single(size), single(resized.from));
    resized.isRatio = policy == "stretch";
    resized.isUnchanged = policy == "stretch" && size == resized.from;
    if (!common)
      common = resized.scale;
    else
      common = policy == "not_larger" ? b.min(common, resized.scale)
                                      : b.max(common, resized.scale);
  }
  if (policy == "stretch")
    return;
  for (ResizedAxis &resized : plan) {
    resized.scale = common;
    resized.to = readSize(b.add(b.mul(single(resized.from), common), 0.5));
  }
}

/// PyTorch and ONNX Runtime copy a tensor that keeps its shape, whatever the
/// scales. With `antialias` they do that for each axis.
void Resizer::ignoreScalesWithoutEffect() {
  auto keepsSize = [](const ResizedAxis &resized) {
    std::optional<double> scale = nn::matchUniform(resized.scale);
    return scale && (scale < 1 || scale >= 2)
               ? 0
               : nn::isEqual(resized.from, resized.to);
  };
  Dim keepsShape = 1;
  for (const ResizedAxis &resized : plan)
    keepsShape = nn::min(keepsShape, keepsSize(resized));
  for (ResizedAxis &resized : plan) {
    Dim isCopied = antialias ? keepsSize(resized) : keepsShape;
    if (isCopied == 1)
      resized.isUnchanged = true;
    else if (isCopied != 0 && !resized.isRatio && !resized.isUnchanged)
      resized.scale =
          b.select(b.scalar(isCopied, b.boolType()), 1.0, resized.scale);
  }
}

/// Divides by the scale. In f64 a ratio of sizes is rounded only once, which
/// keeps ties exact.
Tensor Resizer::unscale(const ResizedAxis &resized, Tensor length) {
  if (resized.isRatio && coordinateType.isF64())
    return b.div(b.mul(length, real(resized.from)), real(resized.to));
  return b.div(length, resized.scale);
}

/// The position in the input of each position in the result.
Tensor Resizer::coordinates(const ResizedAxis &resized) {
  Tensor x = b.cast(b.iota(resized.to), coordinateType);
  if (transform == "asymmetric")
    return unscale(resized, x);
  Tensor center = unscale(resized, b.add(x, 0.5));
  if (transform == "tf_half_pixel_for_nn")
    return center;
  // A ratio of sizes covers the whole input, so only rounding gives it an
  // offset.
  bool isSymmetric = transform == "half_pixel_symmetric";
  if (transform == "half_pixel" ||
      (isSymmetric && resized.isRatio && coordinateType.isF64()))
    return b.sub(center, 0.5);
  if (isSymmetric) {
    auto wide = [&](Tensor value) { return b.cast(value, b.doubleType()); };
    Tensor from = real(resized.from);
    Tensor covered = b.div(real(resized.to), b.mul(from, resized.scale));
    Tensor offset = b.mul(b.mul(from, 0.5), b.sub(1.0, covered));
    center = b.div(b.add(wide(x), 0.5), wide(resized.scale));
    return b.cast(b.sub(b.add(wide(offset), center), 0.5), coordinateType);
  }

  Tensor lastFrom = real(resized.from - 1), lastTo = real(resized.to - 1);
  Tensor several = b.less(0.0, lastTo);
  if (transform == "pytorch_half_pixel")
    return b.select(several, b.sub(center, 0.5), 0.0);
  if (transform == "align_corners")
    return b.select(several, b.div(b.mul(x, lastFrom), lastTo), 0.0);
  Tensor start = resized.regionStart, end = resized.regionEnd;
  Tensor offset = b.div(b.mul(b.mul(x, b.sub(end, start)), lastFrom), lastTo);
  return b.select(several, b.add(b.mul(start, lastFrom), offset),
                  b.mul(b.mul(b.add(start, end), 0.5), lastFrom));
}

/// An axis whose scale is 1 in this call is copied.
Tensor Resizer::placesFor(const ResizedAxis &resized) {
  Tensor at = coordinates(resized);
  if (transform == "tf_crop_and_resize" || nn::matchUniform(resized.scale))
    return at;
  return b.select(b.apply<nn::EqualOp>(resized.scale, 1.0),
                  b.cast(b.iota(resized.to), coordinateType), at);
}

/// True for planes that probably shrink by half or more, so that mixing whole
/// rows would be wasted. Each pixel then mixes its four corners.
bool Resizer::takesCorners() {
  auto shrinks = [](const ResizedAxis &resized) {
    return resized.to.isConstant() &&
           2 * resized.to.getOffset() <= resized.from.bounds().high;
  };
  return mode == "linear" && !antialias && input.isFloat() &&
         transform != "tf_crop_and_resize" && plan.size() == 2 &&
         plan[1].axis == input.rank() - 1 && llvm::all_of(plan, shrinks);
}

/// How often the nearest mode takes each pixel, if it takes all equally often.
/// Otherwise 0.
int64_t Resizer::countRepeats(const ResizedAxis &resized) {
  int64_t times =
      nn::floorDiv(resized.to, resized.from).asConstant().value_or(0);
  if (times < 2 || resized.to != times * resized.from ||
      !(resized.isRatio || nn::matchUniform(resized.scale) == double(times)))
    return 0;
  bool roundsDown = node.opset() < 11 || rounding == "floor";
  if (transform == "half_pixel" || transform == "pytorch_half_pixel")
    return rounding.starts_with("round") ? times : 0;
  if (transform == "asymmetric" && times == 2)
    roundsDown |= rounding == "round_prefer_floor";
  return roundsDown && (transform == "asymmetric" ||
                        transform == "tf_half_pixel_for_nn")
             ? times
             : 0;
}

/// Resizes all such axes with one broadcast, and takes them out of the plan.
Tensor Resizer::repeatPixels(Tensor x) {
  Shape times(x.rank(), 1), single, spread, merged;
  llvm::erase_if(plan, [&](const ResizedAxis &resized) {
    int64_t count = countRepeats(resized);
    times[resized.axis] = std::max<int64_t>(count, 1);
    return count > 0;
  });
  for (auto [size, count] : llvm::zip_equal(x.shape(), times)) {
    single.append(count == 1 ? Shape{size} : Shape{size, 1});
    spread.append(count == 1 ? Shape{size} : Shape{size, count});
    merged.push_back(size * count);
  }
  return b.reshape(b.broadcast(b.reshape(x, single), spread), merged);
}

/// An inner axis costs most for each element, so it should see the fewest: it
/// comes last if the picture shrinks, and first if that grows.
void Resizer::orderAxes() {
  // Where each axis rounds, their order shows, and is ONNX Runtime's.
  bool eachRounds = !input.isFloat() && (antialias || mode == "cubic" ||
                                         transform == "tf_crop_and_resize"),
       grows = llvm::all_of(plan, [](const ResizedAxis &resized) {
         // Sizes that a call gives are mostly those of an earlier, larger
         // layer.
         return (resized.to.dependsOnData() && resized.isRatio) ||
                nn::provablyAtMost(resized.from, resized.to);
       });
  llvm::sort(plan, [&](const ResizedAxis &one, const ResizedAxis &other) {
    return eachRounds || grows ? one.axis > other.axis : one.axis < other.axis;
  });
}

/// Reads `x` at whole `positions`, and at the edge for those beyond it.
Tensor Resizer::sample(Tensor x, const ResizedAxis &resized, Tensor positions) {
  Tensor inside = b.min(b.max(b.cast(positions, b.int64Type()), 0.0),
                        b.scalar(resized.from - 1, b.int64Type()));
  return b.gather(x, inside, resized.axis);
}

Tensor Resizer::isOutside(const ResizedAxis &resized, Tensor at) {
  return b.apply<nn::OrOp>(b.less(at, 0.0), b.less(real(resized.from - 1), at));
}

Tensor Resizer::nearest(Tensor x, const ResizedAxis &resized, Tensor at) {
  Tensor below = b.create<nn::FloorOp>(at), above = b.create<nn::CeilOp>(at);
  Tensor pastMiddle = b.sub(b.sub(at, below), 0.5), position = below;
  // What ONNX Runtime still takes for a tie, to make up for rounding in f32.
  double slack = coordinateType.isF32() ? 1e-6 : 0;
  if (node.opset() < 11) // which rounded up when shrinking, and else down
    position = b.select(b.less(resized.scale, 1.0), above, below);
  else if (rounding == "ceil")
    position = above;
  else if (rounding == "round_prefer_floor")
    position = b.select(b.less(slack, pastMiddle), above, below);
  else if (rounding == "round_prefer_ceil")
    position = b.select(b.less(pastMiddle, -slack), below, above);
  return sample(x, resized, position);
}

/// `finish` is applied to each of the two neighbours before they are mixed.
Tensor Resizer::linear(Tensor x, const ResizedAxis &resized, Tensor at,
                       function_ref<Tensor(Tensor)> finish) {
  at = b.min(b.max(at, 0.0), real(resized.from - 1));
  Tensor below = b.create<nn::FloorOp>(at);
  Tensor weight = b.alongAxis(b.cast(b.sub(at, below), x.elementType()),
                              resized.axis, x.rank());
  Tensor first = finish(sample(x, resized, below)),
         second = finish(sample(x, resized, b.add(below, 1.0)));
  // Integers are truncated, so equal neighbours must give their very value.
  if (!input.isFloat())
    return b.add(first, b.mul(b.sub(second, first), weight));
  // A neighbour without weight has no effect, even if it is not finite.
  return b.select(
      b.less(0.0, weight),
      b.add(b.mul(first, b.sub(1.0, weight)), b.mul(second, weight)), first);
}

/// With `antialias`, the filter widens when shrinking to cover all of the
/// input.
Tensor Resizer::filtered(Tensor x, const ResizedAxis &resized, Tensor at) {
  Tensor slope = real(1);
  if (antialias)
    slope =
        b.select(b.less(0.0, real(resized.to)), b.min(resized.scale, 1.0), 1.0);
  bool isCubic = mode == "cubic";
  Dim radius = antialias
                   ? readSize(b.create<nn::CeilOp>(b.div(1.0 + isCubic, slope)))
                   : 2;
  Tensor offsets =
      b.sub(b.cast(b.iota(2 * radius), coordinateType), real(radius - 1));
  // The taps come first, so that vectors can run along the positions.
  Tensor taps = b.add(b.create<nn::FloorOp>(at), b.alongAxis(offsets, 0, 2));
  Tensor distances = b.mul(b.abs(b.sub(taps, at)), slope);
  Tensor weights = isCubic ? cubicWeight(b, distances, cubicCoefficient)
                           : b.max(b.sub(1.0, distances), 0.0);
  if (excludeOutside)
    weights = b.select(isOutside(resized, taps), 0.0, weights);
  weights = b.div(weights, b.sum(weights, 0));

  Shape spread =
      nn::join(weights.shape(), Shape(x.rank() - resized.axis - 1, 1));
  weights = b.reshape(b.cast(weights, x.elementType()), spread);
  Tensor products = b.select(b.equal(weights, 0.0), 0.0,
                             b.mul(sample(x, resized, taps), weights));
  Shape shape = x.shape();
  shape[resized.axis] = resized.to;
  Tensor y = b.reshape(b.sum(products, resized.axis), shape);
  if (input.isFloat())
    return y;
  // As in ONNX Runtime and Pillow, each axis gives integers.
  return b.cast(saturateTo(b, b.floor(b.add(y, 0.5)), input.elementType()),
                y.elementType());
}

/// Many taps along a picture's rows pay for turning it, so that they read whole
/// vectors.
Tensor Resizer::filteredAlongRows(Tensor x, const ResizedAxis &resized,
                                  Tensor at) {
  constexpr int64_t maxChannels = 4, minRows = 16;
  Shape shape = x.shape();
  ArrayRef<Dim> outer = ArrayRef(shape).take_front(resized.axis);
  if (!antialias || outer.empty() ||
      nn::product(outer.drop_front()).bounds().high < minRows ||
      nn::product(ArrayRef(shape).drop_front(resized.axis + 1)).bounds().high >
          maxChannels)
    return filtered(x, resized, at);
  // Integers are turned before they are widened, and after they are rounded.
  auto turn = [&](Tensor y, ArrayRef<int64_t> order) {
    auto widened = y.getDefiningOp<nn::CastOp>();
    return b.cast(b.transpose(widened ? Tensor(widened.getInput()) : y, order),
                  y.elementType());
  };
  ResizedAxis first = resized;
  first.axis = 0;
  Axes order = axisRange(resized.axis, x.rank());
  order.append(axisRange(0, resized.axis));
  return turn(filtered(turn(x, order), first, at),
              invertPermutationVector(order));
}

Tensor Resizer::run() {
  Axes axes = node.has("axes")
                  ? normalizeAxes(node.integers("axes"), input.rank())
                  : axisRange(0, input.rank());
  for (int64_t axis : axes)
    plan.push_back({axis, input.size(axis), {}, {}, {}, {}});

  Tensor scales = listInput(node.opset() < 11 ? 1 : 2, axes.size(), "scales");
  Tensor sizes = listInput(3, axes.size(), "sizes");
  if (bool(scales) == bool(sizes))
    refuse("exactly one of scales and sizes must be given");
  scales ? planFromScales(scales) : planFromSizes(sizes);
  for (ResizedAxis &resized : plan)
    resized.scale = resized.isRatio
                        ? b.div(real(resized.to), real(resized.from))
                        : b.cast(resized.scale, coordinateType);

  bool crops = transform == "tf_crop_and_resize";
  if (crops) {
    int64_t count = std::ssize(axes);
    Tensor region = b.cast(
        b.requireLength(node.floatInput(1), 2 * count, "roi"), coordinateType);
    for (auto [i, resized] : llvm::zip(axisRange(0, count), plan)) {
      resized.regionStart = b.pick(region, 0, i);
      resized.regionEnd = b.pick(region, 0, count + i);
    }
  } else {
    ignoreScalesWithoutEffect();
  }

  Tensor x = input;
  if (mode != "nearest")
    x = x.isFloat()
            ? b.widen(x)
            : b.cast(x, nn::byteWidth(x.elementType()) < 4 ? b.floatType()
                                                           : b.doubleType());
  if (mode == "nearest")
    x = repeatPixels(x);
  if (!crops)
    llvm::erase_if(plan, std::mem_fn(&ResizedAxis::isUnchanged));
  orderAxes();
  if (takesCorners()) {
    Tensor across = placesFor(plan[1]);
    return b.cast(
        linear(x, plan[0], placesFor(plan[0]),
               [&](Tensor rows) { return linear(rows, plan[1], across); }),
        input.elementType());
  }
  for (const ResizedAxis &resized : plan) {
    Tensor at = placesFor(resized);
    if (mode == "nearest")
      x = nearest(x, resized, at);
    else
      x = antialias || mode == "cubic" ? filteredAlongRows(x, resized, at)
                                       : linear(x, resized, at);
    if (crops)
      x = b.select(b.alongAxis(isOutside(resized, at), resized.axis, x.rank()),
                   extrapolation, x);
  }
  if (x.isFloat() && !input.isFloat())
    return saturateTo(b, x, input.elementType());
  return b.cast(x, input.elementType());
}

static void convertResize(Node &node, GraphBuilder &b) {
  node.setOutput(Resizer(node, b).run());
}

static void convertUpsample(Node &node, GraphBuilder &b) {
  SmallVector<double> listed = llvm::to_vector_of<double>(node.reals("scales"));
  Tensor scales = node.opset() < 9 ? b.reals(listed, Dim(std::ssize(listed)))
                                   : node.floatInput(1, 1);
  Tensor smallest = b.reduce(nn::Reduction::Min, b.flatten(scales), 0);
  b.require(b.readFlag(b.lessEqual(1.0, smallest), "scales"),
            "scales has a value below 1");
  node.convertAs("Resize", 10, {node.input(0), scales});
}

void registerResize(Registry &registry) {
  registry.add("Resize", 10, convertResize);
  registry.add("Upsample", 7, convertUpsample);
}

} // namespace oc::frontend
