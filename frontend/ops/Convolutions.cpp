// Conv, and its transposed and deformable kinds.

#include "frontend/Registry.h"
#include "frontend/ops/Interpolation.h"
#include "frontend/ops/Windows.h"

namespace oc::frontend {

/// Checks the filter against `kernel_shape`, and gives its window.
static Shape windowOf(Node &node, Builder &b, Tensor &filter) {
  if (node.has("kernel_shape"))
    for (auto [axis, size] :
         llvm::zip(axisRange(2, filter.rank()),
                   perAxis(node, "kernel_shape", filter.rank() - 2, 1)))
      filter = b.requireSize(filter, axis, size, "the weight tensor");
  return Shape(ArrayRef(filter.shape()).drop_front(2));
}

/// Requires that the first axis of `filter` has whole groups, and that `x` has
/// `channels`, which is called once the ranks are known to be right.
static int64_t readGroups(Node &node, Builder &b, Tensor &x, Tensor filter,
                          function_ref<Dim(int64_t groups)> channels) {
  Builder::requireSameType(x, filter);
  int64_t groups = node.integer("group", 1);
  b.require(filter.rank() == x.rank() && groups >= 1 && groups <= INT32_MAX
                ? nn::isEqual(x.size(1), channels(groups)) *
                      nn::isEqual(nn::mod(filter.size(0), groups), 0)
                : 0,
            "weights of shape {} with group {} do not fit input shape {}",
            {filter.shape(), Dim(groups), x.shape()});
  x = b.slice(x, 1, 0, channels(groups));
  return groups;
}

static Tensor finishConvolution(Builder &b, Tensor y, Tensor bias) {
  return channelsFirst(
      b, bias ? b.add(y, b.requireLength(bias, y.size(-1), "the bias")) : y);
}

Tensor convolve(Node &node, Builder &b, Tensor x, Tensor filter, Tensor bias) {
  Shape sizes = spatialShape(b, x);
  int64_t groups = readGroups(node, b, x, filter, [&](int64_t count) {
    return filter.size(1) * count;
  });
  Placement at(node, b, sizes, windowOf(node, b, filter));
  Axes order = axisRange(2, x.rank());
  order.append({1, 0});
  Tensor y = b.create<nn::ConvOp>(
      at.resultType(x.size(0), filter.size(0), x.elementType()),
      channelsLast(b, x), b.transpose(filter, order), /*fill=*/nullptr,
      at.strides, at.dilations, b.dimsAttr(at.leadingPads), groups,
      at.isUnpadded);
  return finishConvolution(b, y, bias);
}

namespace {

/// One axis of a transposed convolution, as an ordinary one that computes all
/// `stride` phases of the result side by side.
struct Phases {
  int64_t stride, dilation;
  Dim taps, pad, count;
  /// The part of the interleaved phases that is the result.
  Dim start, length;
};

} // namespace

static SmallVector<Phases, 2>
planPhases(Node &node, Builder &b, ArrayRef<Dim> sizes, ArrayRef<Dim> window) {
  size_t rank = sizes.size();
  Axes strides = perAxis(node, "strides", rank, 1),
       dilations = perAxis(node, "dilations", rank, 1);
  Axes pads = perAxis(node, "pads", 2 * rank, 0),
       extra = perAxis(node, "output_padding", rank, 0);
  Axes wanted = node.integers("output_shape");
  if (!wanted.empty() && wanted.size() != rank && wanted.size() != rank + 2)
    refuse("output_shape has {0} entries for {1} spatial axes", wanted.size(),
           rank);
  StringRef mode =
      node.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});

  SmallVector<Phases, 2> plan;
  for (auto [axis, size, stride] : llvm::enumerate(sizes, strides)) {
    Dim span = (window[axis] - 1) * dilations[axis] + 1,
        full = (size - 1) * stride + span + extra[axis];
    Dim cropped = pads[axis], length = full - cropped - pads[rank + axis];
    if (!wanted.empty() || mode.starts_with("SAME")) {
      length = wanted.empty() ? size * stride
                              : ArrayRef(wanted).take_back(rank)[axis];
      cropped =
          nn::floorDiv(nn::max(full - length, 0) + (mode != "SAME_UPPER"), 2);
    }
    b.require(1 - nn::isLess(length, 0), "the result would have size {}",
              {length});
    length = nn::max(length, 0);
    Dim taps = nn::ceilDiv(span, stride), start = nn::mod(cropped, stride);
    plan.push_back({stride, dilations[axis], taps,
                    taps - 1 - nn::floorDiv(cropped, stride),
                    nn::ceilDiv(start + length, stride), start, length});
  }
  return plan;
}

/// From `[channels, features / groups, window...]` to the filter for `plan`,
/// whose features are `[groups, phases..., features / groups]`.
static Tensor splitIntoPhases(Builder &b, Tensor filter, ArrayRef<Phases> plan,
                              int64_t groups) {
  Dim depth = nn::floorDiv(filter.size(0), groups);
  Shape split{groups, depth, filter.size(1)}, merged;
  for (auto [axis, phases] : llvm::zip(axisRange(2, filter.rank()), plan)) {
    Shape spread = filter.shape();
    spread[axis] *= phases.dilation;
    filter = b.reshape(
        b.pad(b.insertAxis(filter, axis + 1), axis + 1, 0, phases.dilation - 1),
        spread);
    filter = b.slice(b.pad(filter, axis, 0, phases.stride - 1), axis, 0,
                     phases.taps * phases.stride);
    split.append({phases.taps, phases.stride});
    merged.push_back(phases.taps);
  }
  filter = b.reshape(filter, split);
  Axes order, phaseAxes;
  for (int64_t axis = 3; axis < filter.rank(); axis += 2) {
    filter = b.reverse(filter, axis);
    order.push_back(axis);
    phaseAxes.push_back(axis + 1);
  }
  order.append({1, 0});
  order.append(phaseAxes);
  order.push_back(2);
  filter = b.transpose(filter, order);
  merged.append(
      {depth,
       nn::product(ArrayRef(filter.shape()).drop_front(plan.size() + 1))});
  return b.reshape(filter, merged);
}

static Tensor convolveTransposed(Node &node, Builder &b, Tensor x,
                                 Tensor filter, Tensor bias) {
  Shape sizes = spatialShape(b, x);
  int64_t groups =
      readGroups(node, b, x, filter, [&](int64_t) { return filter.size(0); });
  SmallVector<Phases, 2> plan =
      planPhases(node, b, sizes, windowOf(node, b, filter));
  auto rank = std::ssize(plan);
  Shape counts{x.size(0)}, pads, phaseSizes, interleaved{x.size(0)};
  Axes order{0};
  for (auto [axis, phases] : llvm::zip(axisRange(1, rank + 1), plan)) {
    counts.push_back(phases.count);
    pads.push_back(phases.pad);
    phaseSizes.push_back(phases.stride);
    interleaved.push_back(phases.count * phases.stride);
    order.append({axis, rank + 1 + axis});
  }
  order.append({rank + 1, 2 * rank + 2});
  interleaved.push_back(filter.size(1) * groups);

  Tensor split = splitIntoPhases(b, filter, plan, groups);
  Tensor y = b.create<nn::ConvOp>(
      nn::tensorType(nn::join(counts, split.size(-1)), x.elementType()),
      channelsLast(b, x), split,
      /*fill=*/nullptr, Axes(rank, 1), Axes(rank, 1), b.dimsAttr(pads), groups,
      false);
  y = b.reshape(y, nn::join(nn::join(counts, Dim(groups)),
                            nn::join(phaseSizes, filter.size(1))));
  y = b.reshape(b.transpose(y, order), interleaved);
  if (bias)
    y = b.add(y, b.requireLength(bias, y.size(-1), "the bias"));
  for (auto [axis, phases] : llvm::zip(axisRange(1, rank + 1), plan))
    y = b.slice(y, axis, phases.start, phases.length);
  return channelsFirst(b, y);
}

template <Tensor (*Convolve)(Node &, Builder &, Tensor, Tensor, Tensor),
          size_t BiasInput = 2>
static void convertConvolution(Node &node, Builder &b) {
  Tensor x = node.floatInput(0), filter = node.input(1),
         bias = node.optionalInput(BiasInput);
  Builder::requireSameType(x, filter);
  node.setOutput(b.cast(Convolve(node, b, b.widen(x), b.widen(filter),
                                 bias ? b.widen(bias) : bias),
                        x.elementType()));
}

/// Samples the taps of every window, and then multiplies as a 1x1 convolution.
static Tensor convolveDeformed(Node &node, Builder &b, Tensor x, Tensor filter,
                               Tensor bias) {
  Shape sizes = spatialShape(b, x);
  int64_t groups = readGroups(node, b, x, filter, [&](int64_t count) {
    return filter.size(1) * count;
  });
  Placement at(node, b, sizes, windowOf(node, b, filter));
  int64_t sets = node.integer("offset_group", 1), rank = std::ssize(sizes);
  b.require(sets >= 1 ? nn::isEqual(nn::mod(x.size(1), sets), 0) : 0,
            "offset_group {} does not divide {} channels",
            {Dim(sets), x.size(1)});
  Dim batch = x.size(0), taps = nn::product(at.window),
      pixels = nn::product(at.counts);

  // Every position is in a tensor of shape [batch, pixels, taps, sets].
  auto perTap = [&](size_t number, int64_t values, StringRef what) {
    Tensor given = b.requireShape(
        b.widen(node.floatInput(number)),
        nn::join({batch, sets * taps * values}, at.counts), what);
    return b.transpose(b.reshape(given, {batch, sets, taps, values, pixels}),
                       {0, 4, 2, 1, 3});
  };
  Tensor offsets = perTap(2, rank, "offset");
  SmallVector<Taps> axes;
  for (int64_t axis : axisRange(0, rank)) {
    Tensor regular =
        b.broadcast(at.tapPositions(b, axis), nn::join(at.window, at.counts));
    regular =
        b.cast(b.transpose(b.reshape(regular, {taps, pixels, 1}), {1, 0, 2}),
               x.elementType());
    axes.push_back(
        zeroOutside(b, linearTaps(b, b.add(regular, b.pick(offsets, 4, axis))),
                    sizes[axis]));
  }
  Tensor planes = channelsLast(
      b, b.reshape(x, nn::join({batch * sets, nn::floorDiv(x.size(1), sets)},
                               sizes)));
  Tensor samples = interpolate(
      b, planes, b.reshape(b.iota(batch * sets), {batch, 1, 1, sets}), axes);
  if (node.optionalInput(4))
    samples = b.mul(samples, perTap(4, 1, "mask"));

  Tensor weights =
      b.transpose(b.reshape(filter, {filter.size(0), filter.size(1), 1, taps}),
                  {2, 3, 1, 0});
  Tensor y = b.create<nn::ConvOp>(
      nn::tensorType({batch, pixels, 1, filter.size(0)}, x.elementType()),
      b.reshape(samples, {batch, pixels, taps, x.size(1)}), weights,
      /*fill=*/nullptr, Axes{1, 1}, Axes{1, 1}, b.dimsAttr({0, 0}), groups,
      /*unpadded=*/true);
  return finishConvolution(
      b, b.reshape(y, nn::join(nn::join(batch, at.counts), filter.size(0))),
      bias);
}

void registerConvolutions(Registry &registry) {
  registry.addDefined("CausalConvWithState", 27);
  registry.add("Conv", 1, convertConvolution<convolve>);
  registry.add("ConvTranspose", 1, convertConvolution<convolveTransposed>,
               "An input that is not finite may spoil results up to a stride "
               "beyond its window.");
  registry.add("DeformConv", 19, convertConvolution<convolveDeformed, 3>);
}

} // namespace oc::frontend
