// Grids of positions in a picture, and sampling at them.

#include "frontend/graph/Registry.h"
#include "frontend/ops/Interpolation.h"
#include "frontend/ops/Windows.h"

namespace oc::frontend {

static Taps gridTaps(GraphBuilder &b, Tensor at, StringRef mode) {
  if (mode == "nearest")
    return {{b.create<nn::RoundOp>(at)}};
  if (!mode.ends_with("cubic"))
    return linearTaps(b, at);
  Taps taps;
  Tensor below = b.floor(at), fraction = b.sub(at, below);
  for (double offset : {-1, 0, 1, 2})
    taps.push_back({b.add(below, offset),
                    cubicWeight(b, b.abs(b.sub(fraction, offset)), -0.75)});
  return taps;
}

/// Mirrors a position about the centers of the outer pixels, or about their
/// edges.
static Tensor mirror(GraphBuilder &b, Tensor position, const Dim &size,
                     bool aboutCenters) {
  Tensor period =
      b.scalar(nn::max(2 * size - 2 * aboutCenters, 1), position.elementType());
  Tensor phase =
      b.sub(position, b.mul(b.floor(b.div(position, period)), period));
  return b.min(phase, b.sub(b.sub(period, aboutCenters ? 0.0 : 1.0), phase));
}

static void convertGridSample(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0), grid = b.widen(node.floatInput(1));
  if (x.elementType().isF64())
    grid = b.cast(grid, b.doubleType());
  Shape sizes = spatialShape(b, x);
  int64_t rank = std::ssize(sizes);
  b.require(grid.rank() == x.rank(),
            "a grid of shape {} does not fit input shape {}",
            {grid.shape(), x.shape()});
  grid = b.requireSize(b.requireSize(grid, 0, x.size(0), "the grid"), rank + 1,
                       rank, "the grid");
  StringRef mode = node.choice(
      "mode", {"linear", "nearest", "cubic", "bilinear", "bicubic"});
  StringRef padding =
      node.choice("padding_mode", {"zeros", "border", "reflection"});
  bool alignsCorners = node.flag("align_corners");

  SmallVector<Taps> axes;
  for (auto [axis, size] : llvm::zip(axisRange(0, rank), sizes)) {
    Tensor fraction =
        b.mul(b.add(b.pick(grid, rank + 1, rank - 1 - axis), 1.0), 0.5);
    Tensor at =
        b.mul(fraction, b.scalar(size - alignsCorners, grid.elementType()));
    if (!alignsCorners)
      at = b.sub(at, 0.5);
    // Every tap this far out reads the edge. The limits lie between pixels, so
    // that no weight of zero meets an infinite pixel.
    if (padding == "border")
      at = b.clamp(at, -2.5, b.add(b.scalar(size, at.elementType()), 1.5));
    Taps taps = gridTaps(b, at, mode);
    if (padding == "reflection")
      for (Tap &tap : taps)
        tap.position = mirror(b, tap.position, size, alignsCorners);
    axes.push_back(padding == "zeros" ? zeroOutside(b, taps, size) : taps);
  }
  Tensor pixels =
      mode == "nearest" || x.isFloat() ? b.widen(x) : b.cast(x, b.doubleType());
  Tensor y = interpolate(b, channelsLast(b, pixels),
                         b.alongAxis(b.iota(x.size(0)), 0, rank + 1), axes);
  node.setOutput(channelsFirst(b, b.cast(y, x.elementType())));
}

/// ONNX's own definition fails for a batch of one.
static void convertAffineGrid(Node &node, GraphBuilder &b) {
  Tensor theta = b.widen(node.floatInput(0));
  Shape size = b.readShape(node.input(1));
  int64_t rank = std::ssize(size) - 2;
  b.require(rank == 2 || rank == 3, "size {} must have four or five entries",
            {size});
  theta = b.requireShape(theta, {size[0], rank, rank + 1}, "theta");
  theta = b.reshape(
      theta, nn::join(nn::join(size[0], Shape(rank, 1)), {rank, rank + 1}));
  Type type = theta.elementType();
  bool alignsCorners = node.flag("align_corners");
  Tensor grid = b.pick(theta, rank + 2, rank);
  for (int64_t axis : axisRange(0, rank)) {
    Dim length = size[axis + 2];
    Tensor steps =
        b.cast(b.alongAxis(b.iota(length), axis + 1, rank + 2), type);
    // As in ONNX Runtime, a pixel that is both corners lies at 1.
    if (alignsCorners)
      steps = b.add(steps, b.scalar(nn::isEqual(length, 1), type));
    Tensor at = b.div(b.add(b.mul(steps, 2.0), alignsCorners ? 0.0 : 1.0),
                      b.scalar(nn::max(length - alignsCorners, 1), type));
    grid = b.add(
        grid, b.mul(b.sub(at, 1.0), b.pick(theta, rank + 2, rank - 1 - axis)));
  }
  node.setOutput(b.cast(grid, node.input(0).elementType()));
}

void registerGrids(Registry &registry) {
  registry.add("AffineGrid", 20, convertAffineGrid);
  registry.add("GridSample", 16, convertGridSample);
}

} // namespace oc::frontend
