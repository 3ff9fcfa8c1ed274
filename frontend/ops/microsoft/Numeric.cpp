// The operators that exporters write in ONNX Runtime's own domain for functions
// that ONNX lacks.

#include "frontend/builder/ControlFlow.h"
#include "frontend/graph/Registry.h"
#include "frontend/ops/Bounds.h"
#include "frontend/ops/Interpolation.h"
#include "frontend/ops/Matrices.h"
#include "frontend/ops/Windows.h"

namespace oc::frontend {

/// Gauss-Jordan elimination of each of `[count, size, size]`, with one of
/// `[count, size, columns]` beside it.
static Tensor solveSystems(GraphBuilder &b, Tensor matrices, Tensor sides) {
  Dim size = matrices.size(2);
  Tensor rows = b.positions(matrices.shape(), 1);
  Tensors end = repeat(
      b, size, b.concat({matrices, sides}, 2),
      [&](const Dim &step, ArrayRef<Tensor> state) {
        Pivoting pivoting(b, state[0], step);
        Tensor unit = b.div(pivoting.row, b.slice(pivoting.row, 2, step, 1)),
               excess = b.mul(b.slice(pivoting.others, 2, step, 1), unit);
        return Tensors{b.select(b.equal(rows, b.index(step)), unit,
                                b.sub(pivoting.others, excess))};
      });
  return b.slice(end[0], 2, size, sides.size(2));
}

static void convertInverse(Node &node, GraphBuilder &b) {
  Tensor input = node.floatInput(0, /*minRank=*/2),
         x = squareMatrices(b, input);
  Tensor identity =
             b.cast(b.equal(b.positions(x.shape(), 1), b.iota(x.size(2))),
                    x.elementType()),
         inverse = solveSystems(b, x, b.broadcast(identity, x.shape()));
  node.setOutput(
      b.cast(b.reshape(inverse, input.shape()), input.elementType()));
}

/// SciPy's `solve`, as skl2onnx writes it for a GaussianProcessClassifier.
static void convertSolve(Node &node, GraphBuilder &b) {
  Tensor matrix = node.floatInput(0), sides = node.floatInput(1);
  b.require(matrix.rank() == 2 && sides.rank() == 2,
            "shapes {} and {} must both be matrices",
            {matrix.shape(), sides.shape()});
  node.ignore("lower"); // It concerns only a matrix that is declared symmetric.
  Tensor x = squareMatrices(
      b, node.flag("transposed") ? b.transpose(matrix, {1, 0}) : matrix);
  Tensor y = b.cast(b.requireSize(sides, 0, x.size(2), "Y"), x.elementType());
  node.setOutput(b.cast(b.pick(solveSystems(b, x, b.insertAxis(y, 0)), 0, 0),
                        sides.elementType()));
}

static void convertCDist(Node &node, GraphBuilder &b) {
  Tensor lhs = node.floatInput(0), rhs = node.floatInput(1);
  b.require(lhs.rank() == 2 && rhs.rank() == 2,
            "shapes {} and {} must both be matrices",
            {lhs.shape(), rhs.shape()});
  rhs = b.requireSize(rhs, 1, lhs.size(1), "B");
  // Vectors run along the last axis, which should be the longer one.
  int64_t axis = nn::isLess(rhs.size(1), rhs.size(0)) == 1 ? 1 : 2;
  Tensor differences =
      b.sub(b.insertAxis(lhs, 3 - axis), b.moveAxis(rhs, 1, axis - 1));
  Tensor squares =
      b.pick(b.sum(b.mul(differences, differences), axis), axis, 0);
  bool isSquared =
      node.choice("metric", {"sqeuclidean", "euclidean"}) == "sqeuclidean";
  node.setOutput(isSquared ? squares : b.sqrt(squares));
}

/// `count` positions that reach from `first` to `last`, or the one between
/// them. Both are fractions of the distance `span`.
static Tensor cropPositions(GraphBuilder &b, Tensor first, Tensor last,
                            Tensor span, const Dim &count, int64_t axis) {
  Type type = first.elementType();
  Tensor steps = b.cast(b.alongAxis(b.iota(count), axis, 3), type),
         gaps = b.scalar(count - 1, type);
  Tensor inner =
      b.add(b.mul(first, span),
            b.mul(steps, b.div(b.mul(b.sub(last, first), span), gaps)));
  // Rounding must not push the last one over an edge.
  return b.select(b.equal(gaps, 0.0),
                  b.mul(b.mul(b.add(first, last), 0.5), span),
                  b.select(b.equal(steps, gaps), b.mul(last, span), inner));
}

static void convertCropAndResize(Node &node, GraphBuilder &b) {
  Tensor input = node.floatInput(0), x = b.widen(input),
         boxes = b.cast(node.floatInput(1, 2), x.elementType());
  b.require(x.rank() == 4, "X has shape {}, but needs four axes", {x.shape()});
  boxes = b.requireShape(boxes, {boxes.size(0), 4}, "rois");
  Tensor samples = requireBelow(
      b, b.requireLength(node.input(2), boxes.size(0), "batch_indices"),
      x.size(0), "batch_indices");
  Shape counts = b.readShape(b.requireLength(node.input(3), 2, "crop_size"));
  bool isLinear = node.choice("mode", {"bilinear", "nearest"}) == "bilinear";
  auto corner = [&](int64_t column) {
    return b.alongAxis(b.pick(boxes, 1, column), 0, 3);
  };

  SmallVector<Taps> axes;
  Tensor isInside = b.full({}, b.boolType(), 1);
  for (int64_t axis : {0, 1}) {
    Tensor span = b.scalar(x.size(2 + axis) - 1, x.elementType()),
           at = cropPositions(b, corner(axis), corner(2 + axis), span,
                              counts[axis], 1 + axis);
    axes.push_back(isLinear ? linearTaps(b, at)
                            : Taps{{b.floor(b.add(at, 0.5))}});
    isInside =
        b.both(isInside, b.both(b.lessEqual(0.0, at), b.lessEqual(at, span)));
  }
  Tensor y = b.select(
      b.insertAxis(isInside, 3),
      interpolate(b, channelsLast(b, x), b.alongAxis(samples, 0, 3), axes),
      node.real("extrapolation_value", 0));
  node.setOutput(channelsFirst(b, b.cast(y, input.elementType())));
}

/// PyTorch's `unfold`: the windows along an axis, each on a new last axis.
static void convertUnfoldTensor(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  int64_t axis = node.axis("dim", x, -1),
          size = integerIn(node, "size", 1, INT32_MAX),
          step = integerIn(node, "step", 1, INT32_MAX, 1);
  b.require(1 - nn::isLess(x.size(axis), size),
            "a window of {} exceeds an axis of size {}",
            {Dim(size), x.size(axis)});
  Dim count = nn::max(nn::floorDiv(x.size(axis) - size, step) + 1, 0);
  Tensor places =
      b.add(b.insertAxis(b.mul(b.iota(count), b.index(step)), 1), b.iota(size));
  node.setOutput(b.moveAxis(b.gather(x, places, axis), axis + 1, x.rank()));
}

/// For each cell of `costs`, the step by which the cheapest path reaches it, as
/// `[antidiagonal, row]`: 0 is diagonal, 1 is down and 2 is across.
static Tensor cheapestSteps(GraphBuilder &b, Tensor costs,
                            const Dim &diagonals) {
  Dim count = costs.size(0);
  // The totals of an antidiagonal start with one for a row above the first.
  Tensor rows = b.iota(count),
         never = b.full({}, costs.elementType(), HUGE_VAL),
         none = b.broadcast(never, count + 1),
         origin = b.select(b.equal(b.iota(count + 1), 0.0), 0.0, never);
  auto advance = [&](const Dim &number, ArrayRef<Tensor> totals) {
    Tensor diagonal = b.slice(totals[0], 0, 0, count),
           down = b.slice(totals[1], 0, 0, count),
           across = b.slice(totals[1], 0, 1, count),
           columns = b.sub(b.index(number), rows);
    Tensor isDiagonal = b.less(diagonal, b.min(down, across)),
           isDown = b.less(down, b.min(diagonal, across));
    Tensor total =
        b.add(b.select(isDiagonal, diagonal, b.select(isDown, down, across)),
              b.gather(costs, {rows, columns}, 0));
    total = b.select(b.isInside(columns, costs.size(1)), total, never);
    return Tensors{
        totals[1], b.pad(total, 0, 1, 0, never),
        b.select(isDiagonal, 0.0,
                 b.select(isDown, b.full({}, b.uint8Type(), 1), 2.0))};
  };
  return repeat(b, diagonals, {origin, none}, advance).back();
}

/// The rows and then the columns of the cheapest path from corner to corner.
static void convertDynamicTimeWarping(Node &node, GraphBuilder &b) {
  Tensor x = b.widen(node.floatInput(0, /*minRank=*/2));
  Shape sizes{x.size(-2), x.size(-1)};
  b.require(nn::isEqual(x.numElements(), nn::product(sizes)) *
                nn::isLess(0, x.numElements()),
            "the input has shape {}, but must be one matrix that is not empty",
            {x.shape()});
  Dim diagonals = nn::max(sizes[0] + sizes[1] - 1, 0);
  Tensor steps = cheapestSteps(b, b.reshape(x, sizes), diagonals);
  auto retreat = [&](const Dim &, ArrayRef<Tensor> state) {
    Tensor cell = state[0], row = b.pick(cell, 0, 0),
           step = b.gather(steps, {b.add(row, b.pick(cell, 0, 1)), row}, 0),
           stays = b.equal(step, b.integers({2, 1}, Dim(2), b.uint8Type()));
    return Tensors{b.select(stays, cell, b.sub(cell, 1.0)), cell};
  };
  Tensor path =
      repeat(b, diagonals, b.vectorOf({sizes[0] - 1, sizes[1] - 1}), retreat)
          .back();
  Tensor isInside = b.lessEqual(0.0, b.reduce(nn::Reduction::Min, path, 1));
  Dim length = b.readShape(b.sum(b.cast(isInside, b.int64Type()), 0)).front();
  path = b.reverse(b.slice(path, 0, 0, nn::min(length, diagonals)), 0);
  node.setOutput(b.cast(b.transpose(path, {1, 0}), b.int32Type()));
}

void registerMicrosoftNumeric(Registry &registry) {
  registry.add("com.microsoft.CDist", 1, convertCDist);
  registry.add("com.microsoft.CropAndResize", 1, convertCropAndResize);
  registry.add("com.microsoft.DynamicTimeWarping", 1,
               convertDynamicTimeWarping);
  registry.add("com.microsoft.Inverse", 1, convertInverse);
  registry.add("com.microsoft.Solve", 1, convertSolve);
  registry.add("com.microsoft.UnfoldTensor", 1, convertUnfoldTensor);
}

} // namespace oc::frontend
