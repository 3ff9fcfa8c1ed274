// Pad, one axis at a time: a concatenation with a constant, or a gather.

#include "frontend/graph/Registry.h"

namespace oc::frontend {

/// The positions in an axis of `size` that are repeated by `count` more, which
/// begin `before` its first.
static Tensor repeatedPositions(GraphBuilder &b, StringRef mode,
                                const Dim &size, const Dim &before,
                                const Dim &count) {
  auto number = [&](const Dim &value) {
    return b.scalar(value, b.int64Type());
  };
  Tensor positions = b.iota(count);
  if (mode == "edge")
    return b.min(b.max(b.sub(positions, number(before)), 0.0),
                 number(size - 1));
  Dim period = nn::max(mode == "wrap" ? size : 2 * size - 2, 1);
  Tensor shifted = b.add(positions, number(nn::mod(-before, period)));
  Tensor phase =
      b.sub(shifted, b.mul(b.div(shifted, number(period)), number(period)));
  return mode == "wrap" ? phase : b.min(phase, b.sub(number(period), phase));
}

/// Negative pads remove elements, and do so first.
static Tensor padAxis(GraphBuilder &b, Tensor x, int64_t axis, Dim before,
                      Dim after, StringRef mode, Tensor fill) {
  if (before == 0 && after == 0)
    return x;
  for (const Dim &pad : {before, after})
    b.require(pad.dependsOnData() || pad.isConstant()
                  ? nn::isLess(-nn::maxAxisSize, pad) *
                        nn::isLess(pad, nn::maxAxisSize)
                  : 1,
              "a pad of {} is too large", {pad});
  Dim size = x.size(axis), padded = size + before + after;
  b.require(1 - nn::isLess(padded, 0),
            "pads of {} and {} exceed an axis of size {}",
            {before, after, size});
  Dim first = nn::max(-before, 0), kept = size - first + nn::min(after, 0);
  if (!nn::provablyAtMost(0, kept)) {
    // What is removed beyond the far end comes out of that end's padding.
    before = nn::min(before, padded);
    after = nn::min(after, padded);
  }
  x = b.slice(x, axis, first, b.abbreviate(nn::max(kept, 0)));
  before = b.abbreviate(nn::max(before, 0));
  after = b.abbreviate(nn::max(after, 0));
  if (mode == "constant")
    return b.pad(x, axis, before, after, fill);
  size = x.size(axis);
  b.require(nn::max(nn::isLess(0, size), nn::isEqual(padded, 0)),
            "mode {} cannot pad an empty axis", {mode});
  return b.gather(
      x,
      b.concat({repeatedPositions(b, mode, size, before, before), b.iota(size),
                repeatedPositions(b, mode, size, -size, after)},
               0),
      axis);
}

static void convertPad(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  StringRef mode = node.choice("mode", {"constant", "reflect", "edge", "wrap"});
  Shape pads =
      node.integerList(node.opset() < 2 ? "paddings" : "pads", 1, /*since=*/11);
  AxisList axes = node.axisList(3, /*since=*/11, x.rank());
  if (axes.empty() && !(pads.empty() && node.optionalInput(3)))
    axes = AxisList::first(b, x.rank(), x.rank());
  if (pads.size() != 2 * axes.size())
    refuse("there are {0} pads for {1} axes", pads.size(), axes.size());

  Tensor fill = node.opset() < 11
                    ? b.full({}, x.elementType(), node.real("value", 0))
                    : node.optionalInput(2);
  if (fill && fill.numElements() == 0)
    fill = {};
  if (fill) {
    GraphBuilder::requireSameType(x, fill);
    fill = b.requireScalar(fill, "constant_value");
  }
  ArrayRef<Dim> before = ArrayRef(pads).take_front(axes.size()),
                after = ArrayRef(pads).take_back(axes.size());
  for (int64_t axis : axisRange(0, x.rank())) {
    Dim first = axes.choose(axis, before, 0),
        last = axes.choose(axis, after, 0),
        padded = x.size(axis) + first + last;
    x = padAxis(b, x, axis, first, last, mode, fill);
    // With one term for each size, the shape's product stays short.
    if (first.dependsOnData() || last.dependsOnData())
      x = b.slice(x, axis, 0, b.abbreviate(padded));
  }
  node.setOutput(x);
}

void registerPad(Registry &registry) {
  registry.addDefined("CenterCropPad", 18);
  registry.add("Pad", 1, convertPad);
}

} // namespace oc::frontend
