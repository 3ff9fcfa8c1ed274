// A transposed convolution as ordinary ones.
//
// Along an axis, tap `t` of input `i` goes to result `i * stride + t *
// dilation`. So the results of one phase, a position modulo the stride, are a
// convolution with some of the taps. Phases whose taps lie alike share a
// convolution, as further features. The others do not, since filling up a
// filter with zeros would spread a NaN to results that do not read it.

#include "frontend/Limits.h"
#include "frontend/ops/Convolutions.h"
#include "frontend/ops/Windows.h"

#include <numeric>

namespace oc::frontend {

namespace {

/// Consecutive phases that share a convolution.
struct Phases {
  Dim taps, pad;
  /// For each phase, the position in the filter of its first tap.
  Shape firstTaps;
};

struct PhasedAxis {
  int64_t stride;
  /// How far apart a phase's taps are in the filter, and in the input.
  int64_t tapStep, dilation;
  /// The results of each phase.
  Dim count;
  /// The part of the interleaved phases that is the result.
  Dim start, length;
  SmallVector<Phases, 2> parts;
};

} // namespace

/// The result is `length` positions, after the first `cropped`.
static PhasedAxis splitIntoPhases(const Dim &window, int64_t stride,
                                  int64_t dilation, const Dim &cropped,
                                  const Dim &length) {
  if (stride > maxTransposedStride)
    refuse("the stride is {0}, and at most {1} is supported", stride,
           maxTransposedStride);
  int64_t common = std::gcd(stride, dilation);
  Dim start = nn::mod(cropped, stride);
  PhasedAxis axis{stride,
                  stride / common,
                  dilation / common,
                  nn::ceilDiv(start + length, stride),
                  start,
                  length};
  SmallVector<std::optional<int64_t>> firstTaps(stride);
  for (int64_t tap : llvm::seq(axis.tapStep))
    firstTaps[tap * dilation % stride] = tap;
  for (std::optional<int64_t> first : firstTaps) {
    Dim taps =
        first ? nn::ceilDiv(nn::max(window - *first, 0), axis.tapStep) : 0;
    Dim pad = taps == 0 ? 0
                        : first.value_or(0) * dilation / stride +
                              (taps - 1) * axis.dilation -
                              nn::floorDiv(cropped, stride);
    if (axis.parts.empty() || axis.parts.back().taps != taps ||
        axis.parts.back().pad != pad)
      axis.parts.push_back({taps, pad});
    axis.parts.back().firstTaps.push_back(first.value_or(0));
  }
  return axis;
}

static SmallVector<PhasedAxis, 2> planPhases(Node &node, GraphBuilder &b,
                                             ArrayRef<Dim> sizes,
                                             ArrayRef<Dim> window, Shape pads) {
  size_t rank = sizes.size();
  Axes strides = perAxis(node, "strides", rank, 1),
       dilations = perAxis(node, "dilations", rank, 1);
  if (pads.empty())
    pads = llvm::to_vector_of<Dim, 4>(perAxis(node, "pads", 2 * rank, 0));
  Axes extra = perAxis(node, "output_padding", rank, 0);
  Axes wanted = node.integers("output_shape");
  if (!wanted.empty() && wanted.size() != rank && wanted.size() != rank + 2)
    refuse("output_shape has {0} entries for {1} spatial axes", wanted.size(),
           rank);
  StringRef mode = paddingMode(node);

  SmallVector<PhasedAxis, 2> plan;
  for (auto [axis, size, stride] : llvm::enumerate(sizes, strides)) {
    int64_t slack = std::max(stride, dilations[axis]);
    if (extra[axis] >= slack)
      refuse("output_padding is {0}, but must be below the stride or the "
             "dilation",
             extra[axis]);
    Dim span = (window[axis] - 1) * dilations[axis] + 1,
        full = (size - 1) * stride + span + extra[axis];
    Dim cropped = pads[axis], length = full - cropped - pads[rank + axis];
    if (!wanted.empty() || mode.starts_with("SAME")) {
      length = wanted.empty() ? size * stride
                              : ArrayRef(wanted).take_back(rank)[axis];
      cropped =
          nn::floorDiv(nn::max(full - length, 0) + (mode != "SAME_UPPER"), 2);
    }
    if (!wanted.empty())
      b.require(nn::isLess(length, full + slack + 1),
                "output_shape has {}, but the input reaches only {} results",
                {length, full});
    b.require(1 - nn::isLess(length, 0), "the result would have size {}",
              {length});
    // With one input any stride gives the same. This one leaves a tap a phase.
    bool spreadsOne = size == 1 && dilations[axis] == 1 && span.isConstant() &&
                      span.getOffset() > stride &&
                      span.getOffset() <= maxTransposedStride;
    plan.push_back(
        splitIntoPhases(window[axis], spreadsOne ? span.getOffset() : stride,
                        dilations[axis], cropped, nn::max(length, 0)));
  }
  return plan;
}

/// From `[groups, channels, features, window...]`, all but the first of a
/// group, to a filter whose features are `[groups, phases..., features]`.
static Tensor filterOf(GraphBuilder &b, Tensor filter,
                       ArrayRef<PhasedAxis> plan,
                       ArrayRef<const Phases *> chosen) {
  Axes order, phaseAxes;
  Shape shape;
  for (auto [axis, phases] : llvm::zip_equal(plan, chosen)) {
    Tensor steps =
        b.mul(b.reverse(b.iota(phases->taps), 0), b.index(axis.tapStep));
    order.push_back(3 + 2 * std::ssize(order));
    phaseAxes.push_back(order.back() + 1);
    shape.push_back(phases->taps);
    filter = b.gather(
        filter, b.add(b.insertAxis(steps, 1), b.vectorOf(phases->firstTaps)),
        order.back());
  }
  order.append({1, 0});
  order.append(phaseAxes);
  order.push_back(2);
  filter = b.transpose(filter, order);
  shape.append(
      {filter.size(std::ssize(plan)),
       nn::product(ArrayRef(filter.shape()).drop_front(plan.size() + 1))});
  return b.reshape(filter, shape);
}

/// Gives `[batch, count, phases, count, phases, ..., features]`, with the
/// `chosen` phases of the first axes and all those of the others.
static Tensor convolvePhases(GraphBuilder &b, Tensor x, Tensor filter,
                             ArrayRef<PhasedAxis> plan,
                             SmallVector<const Phases *> chosen) {
  if (chosen.size() < plan.size()) {
    Tensors parts;
    chosen.emplace_back();
    for (const Phases &phases : plan[chosen.size() - 1].parts) {
      chosen.back() = &phases;
      parts.push_back(convolvePhases(b, x, filter, plan, chosen));
    }
    return b.concat(parts, 2 * std::ssize(chosen));
  }

  auto rank = std::ssize(plan);
  Dim groups = filter.size(0), features = filter.size(2);
  Shape counts{x.size(0)}, pads, phaseCounts, interleaved{x.size(0)};
  Axes order{0}, dilations;
  for (auto [place, axis, phases] :
       llvm::zip(axisRange(1, rank + 1), plan, chosen)) {
    counts.push_back(axis.count);
    pads.push_back(phases->pad);
    dilations.push_back(axis.dilation);
    phaseCounts.push_back(std::ssize(phases->firstTaps));
    interleaved.append({axis.count, phaseCounts.back()});
    order.append({place, rank + 1 + place});
  }
  order.append({rank + 1, 2 * rank + 2});
  interleaved.push_back(groups * features);
  if (llvm::any_of(chosen, [](const Phases *p) { return p->taps == 0; }))
    return b.full(interleaved, x.elementType(), 0);

  Tensor weights = filterOf(b, filter, plan, chosen);
  Tensor y = b.create<nn::ConvOp>(
      nn::tensorType(nn::join(counts, weights.size(-1)), x.elementType()), x,
      weights, /*fill=*/nullptr, Axes(rank, 1), dilations, b.dimsAttr(pads),
      groups.getOffset());
  y = b.reshape(
      y, nn::join(nn::join(counts, groups), nn::join(phaseCounts, features)));
  return b.reshape(b.transpose(y, order), interleaved);
}

Tensor convolveTransposed(Node &node, GraphBuilder &b, Tensor x, Tensor filter,
                          Tensor bias, ArrayRef<Dim> pads) {
  Shape sizes = spatialShape(b, x);
  int64_t groups =
      readGroups(node, b, x, filter, [&](int64_t) { return filter.size(0); });
  SmallVector<PhasedAxis, 2> plan =
      planPhases(node, b, sizes, windowOf(node, b, filter), Shape(pads));
  filter =
      b.reshape(filter, nn::join({groups, nn::floorDiv(filter.size(0), groups)},
                                 ArrayRef(filter.shape()).drop_front()));

  Tensor y = convolvePhases(b, channelsLast(b, x), filter, plan, {});
  Shape merged{y.size(0)};
  for (const PhasedAxis &axis : plan)
    merged.push_back(axis.count * axis.stride);
  y = b.reshape(y, nn::join(merged, y.size(-1)));
  if (bias)
    y = b.add(y, b.requireLength(bias, y.size(-1), "the bias"));
  for (auto [place, axis] : llvm::zip(axisRange(1, y.rank() - 1), plan))
    y = b.slice(y, place, axis.start, axis.length);
  return channelsFirst(b, y);
}

} // namespace oc::frontend
