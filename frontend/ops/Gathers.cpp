// Operators that read or write elements at positions that a tensor gives.

#include "frontend/graph/Registry.h"
#include "frontend/ops/Bounds.h"

namespace oc::frontend {

static void convertGather(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0), indices = node.input(1);
  int64_t axis = node.axis("axis", x, 0);
  b.requireIndices(indices, x.size(axis));
  node.setOutput(b.gather(x, indices, axis));
}

/// For each of `indices`, its own position, but for its value on `axis`.
static Tensors elementCoordinates(GraphBuilder &b, Tensor x, Tensor indices,
                                  int64_t axis) {
  StringRef message = "indices of shape {} do not fit data of shape {}";
  b.require(indices.rank() == x.rank(), message, {indices.shape(), x.shape()});
  Tensors coordinates;
  for (int64_t other : axisRange(0, x.rank())) {
    if (other != axis)
      b.require(1 - nn::isLess(x.size(other), indices.size(other)), message,
                {indices.shape(), x.shape()});
    coordinates.push_back(other == axis
                              ? b.resolveIndices(indices, x.size(axis))
                              : b.positions(indices.shape(), other));
  }
  return coordinates;
}

static void convertGatherElements(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  node.setOutput(b.gather(
      x, elementCoordinates(b, x, node.input(1), node.axis("axis", x, 0)), 0));
}

/// The `depth` coordinates on the last axis of `indices`, after those of the
/// batch. Empty tuples index an axis of size 1, which `x` gets for them.
static Tensors tupleCoordinates(GraphBuilder &b, Tensor &x, Tensor indices,
                                int64_t batchRank, int64_t depth) {
  int64_t last = indices.rank() - 1;
  if (batchRank < 0 || batchRank > last || depth < 0 ||
      depth > x.rank() - batchRank)
    refuse(
        "indices of shape {0} with batch_dims {1} do not fit data of shape {2}",
        toString(indices.shape()), batchRank, toString(x.shape()));
  indices = b.requireSize(indices, last, depth, "the tensor of indices");
  Shape shape(ArrayRef(indices.shape()).drop_back());
  Tensors coordinates;
  for (int64_t axis : axisRange(0, batchRank)) {
    b.requireSize(x, axis, shape[axis], "the data");
    coordinates.push_back(b.positions(shape, axis));
  }
  for (int64_t k : axisRange(0, depth))
    coordinates.push_back(
        b.resolveIndices(b.pick(indices, last, k), x.size(batchRank + k)));
  if (depth == 0) {
    x = b.insertAxis(x, batchRank);
    coordinates.push_back(b.full(shape, b.int64Type(), 0));
  }
  return coordinates;
}

/// The last size of `indices`, or `fallback` if that is not fixed.
static int64_t tupleLength(Tensor indices, int64_t fallback) {
  return indices.rank() > 0 ? indices.size(-1).asConstant().value_or(fallback)
                            : fallback;
}

static void convertGatherND(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0), indices = node.input(1);
  int64_t length =
      indices.rank() > 0 ? fixSize(b, indices.size(-1), x.rank()) : -1;
  Tensors coordinates =
      tupleCoordinates(b, x, indices, node.integer("batch_dims", 0), length);
  node.setOutput(b.gather(x, coordinates, 0));
}

/// The mean of each row of `matrix` and the `updates` that go to it. That of
/// integers is rounded down.
static Tensor scatterMean(GraphBuilder &b, Tensor matrix, Tensor rows,
                          Tensor updates) {
  Type element = matrix.elementType();
  if (matrix.isBool())
    refuse("booleans have no mean");
  Type type = matrix.isFloat()        ? b.doubleType()
              : element.isInteger(64) ? element
                                      : b.int64Type();
  auto ones = [&](Tensor like) { return b.full({like.size(0), 1}, type, 1); };
  Tensor counts =
      b.scatter(ones(matrix), rows, ones(updates), nn::Reduction::Sum);
  auto total = [&](function_ref<Tensor(Tensor x, Tensor count)> term) {
    return b.scatter(term(b.cast(matrix, type), counts), rows,
                     term(b.cast(updates, type), b.gather(counts, rows, 0)),
                     nn::Reduction::Sum);
  };
  // Unlike the sum itself, that of the shares cannot overflow.
  auto shares = [&] {
    return total([&](Tensor x, Tensor count) { return b.div(x, count); });
  };
  if (matrix.isFloat()) {
    Tensor mean = b.div(total([](Tensor x, Tensor) { return x; }), counts);
    return element == type
               ? b.select(b.less(b.abs(mean), HUGE_VAL), mean, shares())
               : b.cast(mean, element);
  }
  Tensor rest = total(
      [&](Tensor x, Tensor count) { return b.apply<nn::RemOp>(x, count); });
  Tensor borrow = b.cast(b.less(b.apply<nn::RemOp>(rest, counts), 0.0), type);
  return b.cast(b.add(shares(), b.sub(b.div(rest, counts), borrow)), element);
}

static Tensor scatterRows(GraphBuilder &b, Tensor matrix, Tensor rows,
                          Tensor updates, StringRef reduction) {
  if (reduction == "mean")
    return scatterMean(b, matrix, rows, updates);
  if (matrix.isBool())
    return b.cast(scatterRows(b, b.cast(matrix, b.uint8Type()), rows,
                              b.cast(updates, b.uint8Type()),
                              reduction == "add" ? "max" : reduction),
                  b.boolType());
  return b.scatter(matrix, rows, updates,
                   llvm::StringSwitch<std::optional<nn::Reduction>>(reduction)
                       .Case("add", nn::Reduction::Sum)
                       .Case("mul", nn::Reduction::Product)
                       .Case("max", nn::Reduction::Max)
                       .Case("min", nn::Reduction::Min)
                       .Default(std::nullopt));
}

static StringRef scatterReduction(Node &node) {
  return node.choice("reduction", {"none", "add", "mul", "max", "min", "mean"});
}

/// The inverse of gathering at `coordinates` from axis 0 on.
static Tensor scatterAt(GraphBuilder &b, Tensor x, ArrayRef<Tensor> coordinates,
                        Tensor updates, StringRef reduction) {
  GraphBuilder::requireSameType(x, updates);
  Shape shape = x.shape();
  Tensor rows = b.index(0);
  for (auto [coordinate, size] : llvm::zip(coordinates, shape))
    rows = b.add(b.mul(rows, b.index(size)), coordinate);
  ArrayRef<Dim> outer = ArrayRef(shape).take_front(coordinates.size()),
                inner = ArrayRef(shape).drop_front(coordinates.size());
  updates =
      b.requireShape(updates, nn::join(rows.shape(), inner), "the updates");
  Tensor matrix = b.reshape(x, {nn::product(outer), nn::product(inner)});
  updates = b.reshape(updates, {rows.numElements(), nn::product(inner)});
  return b.reshape(scatterRows(b, matrix, b.flatten(rows), updates, reduction),
                   shape);
}

static void convertScatterElements(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  Tensors coordinates =
      elementCoordinates(b, x, node.input(1), node.axis("axis", x, 0));
  node.setOutput(
      scatterAt(b, x, coordinates, node.input(2), scatterReduction(node)));
}

static void convertScatterND(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0), indices = node.input(1), updates = node.input(2);
  // The ranks leave only one length for the tuples.
  int64_t depth =
      tupleLength(indices, indices.rank() - 1 + x.rank() - updates.rank());
  Tensors coordinates = tupleCoordinates(b, x, indices, 0, depth);
  node.setOutput(
      b.reshape(scatterAt(b, x, coordinates, updates, scatterReduction(node)),
                node.input(0).shape()));
}

static void convertTensorScatter(Node &node, GraphBuilder &b) {
  Tensor cache = node.input(0), update = node.input(1),
         starts = node.optionalInput(2);
  int64_t axis = node.axis("axis", cache, -2);
  if (axis == 0 || update.rank() != cache.rank())
    refuse(
        "an update of shape {0} on axis {1} does not fit the cache's shape {2}",
        toString(update.shape()), axis, toString(cache.shape()));
  Shape outer(ArrayRef(cache.shape()).take_front(axis + 1));
  outer.back() = update.size(axis);
  Tensors coordinates;
  for (int64_t other : axisRange(0, axis + 1))
    coordinates.push_back(b.positions(outer, other));
  Tensor &places = coordinates.back();
  bool isCircular = node.choice("mode", {"linear", "circular"}) == "circular";
  Dim room = cache.size(axis) - update.size(axis);
  b.require(nn::isLess(-1, room),
            "an update of shape {} exceeds the cache's shape {}",
            {update.shape(), cache.shape()});
  if (starts) {
    starts =
        requireBelow(b, b.requireLength(starts, outer[0], "write_indices"),
                     isCircular ? nn::maxAxisSize : room + 1, "write_indices");
    places = b.add(places, b.alongAxis(starts, 0, axis + 1));
  }
  if (isCircular)
    places = b.apply<nn::RemOp>(places, b.index(cache.size(axis)));
  node.setOutput(scatterAt(b, cache, coordinates, update, "none"));
}

static void convertReverseSequence(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  int64_t batchAxis = node.integer("batch_axis", 1),
          timeAxis = node.integer("time_axis", 0);
  if (x.rank() < 2 || uint64_t(batchAxis) > 1 || timeAxis != 1 - batchAxis)
    refuse("batch_axis {0} and time_axis {1} must be the first two axes of "
           "shape {2}",
           batchAxis, timeAxis, toString(x.shape()));
  Shape shape{x.size(0), x.size(1)};
  Tensor lengths =
      b.requireLength(node.input(1), shape[batchAxis], "sequence_lens");
  lengths = b.alongAxis(
      requireBelow(b, lengths, shape[timeAxis] + 1, "sequence_lens"), batchAxis,
      2);
  Tensors coordinates{b.positions(shape, 0), b.positions(shape, 1)};
  Tensor &time = coordinates[timeAxis];
  time =
      b.select(b.less(time, lengths), b.sub(b.sub(lengths, 1.0), time), time);
  node.setOutput(b.gather(x, coordinates, 0));
}

void registerGathers(Registry &registry) {
  registry.add("Gather", 1, convertGather);
  registry.add("GatherElements", 11, convertGatherElements);
  registry.add("GatherND", 11, convertGatherND);
  registry.add("ReverseSequence", 10, convertReverseSequence);
  registry.add("Scatter", 9, convertScatterElements);
  registry.add("ScatterElements", 11, convertScatterElements);
  registry.add("ScatterND", 11, convertScatterND);
  registry.add("TensorScatter", 24, convertTensorScatter);
}

} // namespace oc::frontend
