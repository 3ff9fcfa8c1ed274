// Operators that take parts of tensors, or join them.

#include "frontend/graph/Registry.h"

namespace oc::frontend {

/// Counts a negative `bound` from the end, but leaves it outside the axis.
static Dim fromFront(const Dim &bound, const Dim &size) {
  if (bound.bounds().low >= nn::maxAxisSize)
    return size;
  if (bound.bounds().high < -nn::maxAxisSize)
    return -1;
  if (bound + size == 0)
    return 0;
  Dim moderate = bound.dependsOnData()
                     ? nn::clamp(bound, -nn::maxAxisSize - 1, nn::maxAxisSize)
                     : bound;
  return moderate + nn::isLess(moderate, 0) * size;
}

static Tensor sliceAxis(GraphBuilder &b, Tensor x, int64_t axis,
                        const Dim &start, const Dim &end,
                        const Dim &givenStep) {
  b.require(1 - nn::isEqual(givenStep, 0), "a step is zero");
  Dim size = x.size(axis);
  Dim step = nn::clamp(givenStep, -nn::maxAxisSize, nn::maxAxisSize);
  if (step.bounds().low > 0) {
    // Clamping each bound on one side only keeps a chain of slices simple.
    Dim first = nn::max(fromFront(start, size), 0);
    Dim distance = nn::max(nn::min(fromFront(end, size), size) - first, 0);
    Dim count = b.abbreviate(nn::ceilDiv(distance, step));
    // The bound shows that `x[i:i+1]` is a list of one or none.
    if (int64_t span = (end - start).asConstant().value_or(-1);
        span >= 0 && start.dependsOnData())
      count = nn::min(count, span);
    return b.slice(x, axis, b.abbreviate(first), count, step);
  }
  Dim backward = nn::isLess(step, 0), direction = 1 - 2 * backward;
  Dim first = nn::clamp(fromFront(start, size), 0, size - backward);
  Dim last = nn::clamp(fromFront(end, size), -backward, size - backward);
  Dim distance = b.abbreviate(nn::max((last - first) * direction, 0));
  Dim count = nn::ceilDiv(distance, nn::max(nn::max(step, -step), 1));
  return b.slice(x, axis, b.abbreviate(first), b.abbreviate(count), step);
}

/// Lets a list whose length only a call shows take that of the others.
static void requireOneLength(Node &node, GraphBuilder &b) {
  Shape lengths;
  for (size_t number = 1; number <= 4; ++number)
    if (Tensor list = node.optionalInput(number))
      lengths.push_back(b.withKnownLength(list).numElements());
  const Dim *fixed = llvm::find_if(lengths, [](const Dim &length) {
    return length.isConstant() && length != 0;
  });
  for (const Dim &length : lengths)
    if (fixed != lengths.end() && !length.isConstant())
      b.require(nn::isEqual(length, *fixed),
                "one list has {} entries and another {}", {length, *fixed});
}

static void convertSlice(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  if (node.opset() >= 10)
    requireOneLength(node, b);
  Shape starts = node.integerList("starts", 1, /*since=*/10);
  Shape ends = node.integerList("ends", 2, /*since=*/10);
  AxisList axes = node.axisList(3, /*since=*/10, x.rank());
  Shape steps = node.integerList("steps", 4, /*since=*/10);
  if (axes.empty())
    axes = AxisList::first(b, std::ssize(starts), x.rank());
  if (steps.empty())
    steps.assign(starts.size(), 1);
  if (!llvm::all_equal({starts.size(), ends.size(), axes.size(), steps.size()}))
    refuse("there are {0} starts, {1} ends, {2} axes and {3} steps",
           starts.size(), ends.size(), axes.size(), steps.size());
  for (int64_t axis : axisRange(0, x.rank()))
    x = sliceAxis(b, x, axis, axes.choose(axis, starts, 0),
                  axes.choose(axis, ends, INT64_MAX),
                  axes.choose(axis, steps, 1));
  node.setOutput(x);
}

static void convertSplit(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  int64_t axis = node.axis("axis", x, 0);
  auto parts = static_cast<int64_t>(node.outputCount());
  Dim size = x.size(axis);
  Shape sizes =
      node.integerList("split", 1, /*since=*/node.has("split") ? 13 : 1);
  if (parts == 0 || node.integer("num_outputs", parts) != parts)
    refuse("num_outputs is {0}, but there are {1} outputs",
           node.integer("num_outputs", 0), parts);
  if (sizes.empty()) {
    // From opset 18 the last part may be shorter.
    sizes.assign(parts, nn::ceilDiv(size, parts));
    if (node.opset() >= 18)
      sizes.back() = size - (parts - 1) * sizes.front();
  }
  StringRef message =
      "parts of sizes {} do not fit {} outputs and an axis of size {}";
  GraphBuilder::Detail details[] = {sizes, Dim(parts), size};
  b.require(std::ssize(sizes) == parts, message, details);
  Dim start = 0;
  for (auto [number, count] : llvm::enumerate(sizes)) {
    b.require((1 - nn::isLess(count, 0)) *
                  (1 - nn::isLess(size - start, count)),
              message, details);
    node.setOutput(b.slice(x, axis, start, nn::max(count, 0)), number);
    start += count;
  }
  b.require(nn::isEqual(start, size), message, details);
}

/// The size that `parts` share on `other`, when they are joined along `axis`.
/// A part of length 0 has no say, but a fixed size is taken from any.
static Dim sharedSize(GraphBuilder &b, ArrayRef<Tensor> parts, int64_t axis,
                      int64_t other) {
  for (Tensor part : parts)
    if (part.size(axis) != 0 && part.size(other).asConstant() > 0)
      return part.size(other);
  for (Tensor part : parts)
    if (b.isKnown(nn::isLess(0, part.size(axis))))
      return part.size(other);
  Dim size = parts.back().size(other);
  for (Tensor part : llvm::reverse(parts.drop_back()))
    if (part.size(other) != size) {
      // Unlike `choose`, this is one term, so the shape's product stays short.
      Dim hasSay = nn::isLess(0, part.size(axis));
      size =
          b.abbreviate(nn::max(hasSay * part.size(other), (1 - hasSay) * size));
    }
  return size;
}

/// Gives `x` the sizes of `shape` on all axes but `axis`. As in ONNX Runtime,
/// it may have any others if its length is 0.
static Tensor fitToConcat(GraphBuilder &b, Tensor x, int64_t axis,
                          Shape shape) {
  Dim isEmpty = 1 - nn::isLess(0, x.size(axis));
  shape[axis] = x.size(axis);
  for (int64_t other : axisRange(0, x.rank())) {
    Dim agrees = nn::isEqual(x.size(other), shape[other]);
    if (isEmpty == 0 || (agrees == 0 && isEmpty != 1))
      x = b.requireSize(x, other, shape[other], "an input");
    else
      b.require(nn::max(agrees, isEmpty),
                "an input has shape {}, but axis {} must have size {}",
                {x.shape(), Dim(other), shape[other]});
  }
  return b.reshape(x, shape);
}

/// As in ONNX Runtime, the first part that has elements decides the rank.
static int64_t concatenatedRank(GraphBuilder &b,
                                ArrayRef<VaryingTensor> parts) {
  Dim rank = parts.front().rank();
  size_t greatest = 0;
  for (const VaryingTensor &part : llvm::reverse(parts)) {
    if (part.rank() != rank)
      rank = b.shorten(nn::choose(nn::isLess(0, part.elements.numElements()),
                                  part.rank(), rank));
    greatest = std::max(greatest, part.cases.front().shape.size());
  }
  return fixSize(b, rank, static_cast<int64_t>(greatest));
}

/// The inputs at the result's rank. One of another rank must be empty, and
/// the result must not be.
static Tensors readParts(Node &node, GraphBuilder &b) {
  // Few inputs are converted for each of their ranks, which keeps sizes simple.
  bool areMany = llvm::count_if(llvm::seq(node.inputCount()), [&](size_t i) {
                   return bool(node.datum(i).varying);
                 }) > 2;
  SmallVector<VaryingTensor, 0> all;
  for (size_t i = 0; i < std::max<size_t>(node.inputCount(), 1); ++i)
    all.push_back(areMany && node.datum(i).varying
                      ? node.datum(i).asVarying()
                      : VaryingTensor(node.input(i)));
  int64_t rank = concatenatedRank(b, all);
  Tensors parts;
  auto isEmpty = [](Tensor x) { return 1 - nn::isLess(0, x.numElements()); };
  auto anyHasElements = [&] {
    Dim any;
    for (const VaryingTensor &part : all)
      any = b.shorten(nn::max(any, 1 - isEmpty(part.elements)));
    return any;
  };
  for (const VaryingTensor &part : all) {
    GraphBuilder::requireSameType(all.front().elements, part.elements);
    const VaryingTensor::Case *own = part.find(rank);
    Dim fits = own ? own->holds : 0;
    b.require(fits == 1
                  ? 1
                  : nn::max(fits, isEmpty(part.elements) * anyHasElements()),
              "the inputs differ in rank: one has {} axes, and another {}",
              {Dim(rank), part.rank()});
    if (!own)
      continue;
    Shape shape = own->shape;
    for (Dim &size : shape)
      size = fits == 1 ? size : b.abbreviate(fits * size);
    parts.push_back(b.reshape(part.elements, shape));
  }
  if (parts.empty())
    refuse("no input has {0} axes", rank);
  return parts;
}

static void convertConcat(Node &node, GraphBuilder &b) {
  Tensors inputs = readParts(node, b);
  int64_t axis = node.axis("axis", inputs[0],
                           node.opset() < 4 ? std::optional(1) : std::nullopt);
  Shape shape = inputs[0].shape();
  for (int64_t other : axisRange(0, std::ssize(shape)))
    if (other != axis)
      shape[other] = sharedSize(b, inputs, axis, other);
  Tensors parts = llvm::map_to_vector(
      inputs, [&](Tensor x) { return fitToConcat(b, x, axis, shape); });
  node.setOutput(b.concat(parts, axis));
}

void registerIndexing(Registry &registry) {
  registry.add("Concat", 1, convertConcat);
  registry.add("Slice", 1, convertSlice);
  registry.add("Split", 1, convertSplit);
}

} // namespace oc::frontend
