// Operators that read a tensor's shape, or rearrange all of its elements.

#include "frontend/graph/Registry.h"

namespace oc::frontend {

static void convertShape(Node &node, GraphBuilder &b) {
  Shape shape = node.input(0).shape();
  int64_t rank = std::ssize(shape);
  auto position = [&](StringRef name, int64_t fallback) {
    int64_t given = node.integer(name, fallback);
    return std::clamp<int64_t>(given < 0 ? given + rank : given, 0, rank);
  };
  int64_t start = position("start", 0), end = position("end", rank);
  node.setOutput(b.vectorOf(
      ArrayRef(shape).take_front(end).drop_front(std::min(start, end))));
}

/// Resolves an entry of 0 in Reshape's target, which copies the input's size.
static Dim resolveZero(GraphBuilder &b, const Dim &entry, const Dim &copied) {
  Dim isZero = nn::isEqual(entry, 0);
  if (isZero.isConstant() || entry.dependsOnData())
    return entry + isZero * copied;
  // An entry that comes from a shape is meant literally. Keeping it so keeps
  // the result's type simple, at the price of a check for the empty case.
  if (entry != copied)
    b.require(nn::max(1 - isZero, nn::isEqual(copied, 0)),
              "a computed size of 0 would copy the input's size {}; export the "
              "model with allowzero=1",
              {copied});
  return entry;
}

static Dim nonZeroProduct(ArrayRef<Dim> sizes) {
  Dim count = 1;
  for (const Dim &size : sizes)
    count *= nn::max(size, 1);
  return count;
}

static void convertReshape(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  if (node.opset() >= 5)
    node.input(1);
  Shape given = node.integerList("shape", 1, /*since=*/5), entries = given;
  if (!node.flag("allowzero"))
    for (auto [entry, size] : llvm::zip(entries, x.shape()))
      entry = resolveZero(b, entry, size);

  Dim known = 1, inferred = 0;
  for (const Dim &entry : entries) {
    b.require(1 - nn::isLess(entry, -1), "shape {} has an entry below -1",
              {given});
    known *= nn::max(nn::max(entry, -entry), 0);
    inferred += nn::isLess(entry, 0);
  }
  b.require(nn::isLess(inferred, 2), "shape {} has more than one -1", {given});

  // In `x.view(batch, -1)`, the batch should cancel.
  if (inferred == 1 && x.rank() > 0)
    b.expectEqual(entries.front(), x.size(0));
  Dim rest = nn::floorDiv(x.numElements(), known);
  // ONNX leaves a -1 beside a 0 undefined, and ONNX Runtime divides the sizes
  // that are not 0. A size that cancels from `rest` has had that effect.
  if (node.flag("allowzero") && (known == 0 || !inferred.isConstant()))
    rest += nn::isEqual(known, 0) *
            nn::floorDiv(nonZeroProduct(x.shape()), nonZeroProduct(entries));
  Shape shape;
  for (const Dim &entry : entries)
    shape.push_back(
        b.abbreviate(nn::max(nn::max(entry, nn::isLess(entry, 0) * rest), 0)));
  b.require(nn::isEqual(nn::product(shape), x.numElements()),
            "the elements of shape {} do not fit shape {}", {x.shape(), given});
  node.setOutput(b.reshape(x, shape));
}

static void convertFlatten(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  int64_t axis =
      node.integer("axis", 1) == x.rank() ? x.rank() : node.axis("axis", x, 1);
  Shape shape = x.shape();
  node.setOutput(b.reshape(x, {nn::product(ArrayRef(shape).take_front(axis)),
                               nn::product(ArrayRef(shape).drop_front(axis))}));
}

static void convertSqueeze(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  AxisList axes = node.axisList(1, /*since=*/13, x.rank());
  if (axes.empty())
    return node.setOutput(OnnxValue(squeezeAll(b, x)).narrowed(b));
  for (int64_t axis : axisRange(0, x.rank()))
    b.require(nn::max(nn::isEqual(x.size(axis), 1), 1 - axes.contains(axis)),
              "the input has shape {}, but axis {} must have size 1",
              {x.shape(), Dim(axis)});
  // Slicing shows the type that the axes have size 1.
  Shape shape = axes.dropFrom(x.shape());
  for (int64_t axis : axisRange(0, x.rank()))
    if (axes.contains(axis) == 1)
      x = b.slice(x, axis, 0, 1);
  node.setOutput(b.reshape(x, shape));
}

static void convertUnsqueeze(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  node.setOutput(
      b.reshape(x, node.axisList(1, /*since=*/13, x.rank(), /*areNew=*/true)
                       .insertInto(x.shape())));
}

static void convertExpand(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  node.setOutput(
      b.broadcast(x, b.broadcastShapes(x.shape(), b.readShape(node.input(1)))));
}

static void convertTranspose(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  Axes order = axisRange(0, x.rank());
  std::ranges::reverse(order);
  if (node.has("perm"))
    order = normalizeAxes(node.integers("perm"), x.rank());
  if (std::ssize(order) != x.rank())
    refuse("perm has {0} entries for input shape {1}", order.size(),
           toString(x.shape()));
  node.setOutput(b.transpose(x, order));
}

static void convertDepthToSpace(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  int64_t block = node.integer("blocksize");
  if (x.rank() != 4 || block < 1 || !llvm::isInt<24>(block))
    refuse("blocksize {0} does not fit input shape {1}", block,
           toString(x.shape()));
  Dim batch = x.size(0), height = x.size(2), width = x.size(3);
  Dim channels = nn::floorDiv(x.size(1), block * block);
  b.require(nn::isEqual(channels * block * block, x.size(1)),
            "{} channels are not divisible by the square of blocksize {}",
            {x.size(1), Dim(block)});
  if (node.choice("mode", {"DCR", "CRD"}) == "DCR")
    x = b.transpose(
        b.reshape(x, {batch, block, block, channels, height, width}),
        {0, 3, 4, 1, 5, 2});
  else
    x = b.transpose(
        b.reshape(x, {batch, channels, block, block, height, width}),
        {0, 1, 4, 2, 5, 3});
  node.setOutput(
      b.reshape(x, {batch, channels, height * block, width * block}));
}

static void convertSpaceToDepth(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  int64_t block = node.integer("blocksize");
  b.require(x.rank() == 4 && block >= 1 && llvm::isInt<24>(block)
                ? nn::isEqual(nn::mod(x.size(2), block), 0) *
                      nn::isEqual(nn::mod(x.size(3), block), 0)
                : 0,
            "blocksize {} does not fit input shape {}",
            {Dim(block), x.shape()});
  Dim batch = x.size(0), channels = x.size(1);
  Dim height = nn::floorDiv(x.size(2), block),
      width = nn::floorDiv(x.size(3), block);
  x = b.slice(b.slice(x, 2, 0, height * block), 3, 0, width * block);
  x = b.transpose(b.reshape(x, {batch, channels, height, block, width, block}),
                  node.choice("mode", {"DCR", "CRD"}) == "DCR"
                      ? Axes{0, 3, 5, 1, 2, 4}
                      : Axes{0, 1, 3, 5, 2, 4});
  node.setOutput(
      b.reshape(x, {batch, channels * block * block, height, width}));
}

static void convertSize(Node &node, GraphBuilder &b) {
  node.setOutput(b.index(node.input(0).numElements()));
}

/// From the last axis to the first, so that later steps copy long rows.
static void convertTile(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  Shape repeats =
      b.readShape(b.requireLength(node.input(1), x.rank(), "repeats"));
  for (int64_t axis = x.rank() - 1; axis >= 0; --axis) {
    Shape tiled = x.shape(), spread = tiled;
    tiled[axis] *= repeats[axis];
    spread.insert(spread.begin() + axis, repeats[axis]);
    x = b.reshape(b.broadcast(b.insertAxis(x, axis), spread), tiled);
  }
  node.setOutput(x);
}

void registerShapes(Registry &registry) {
  registry.add("DepthToSpace", 1, convertDepthToSpace);
  registry.add("Expand", 8, convertExpand);
  registry.add("Flatten", 1, convertFlatten);
  registry.add("Reshape", 1, convertReshape,
               "Without allowzero, a call fails if a size that is computed "
               "from shapes is 0 and would copy another.");
  registry.add("Shape", 1, convertShape);
  registry.add("Size", 1, convertSize);
  registry.add("SpaceToDepth", 1, convertSpaceToDepth);
  registry.add("Squeeze", 1, convertSqueeze);
  registry.add("Tile", 6, convertTile);
  registry.add("Transpose", 1, convertTranspose);
  registry.add("Unsqueeze", 1, convertUnsqueeze);
}

} // namespace oc::frontend
