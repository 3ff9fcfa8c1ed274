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

/// The coordinates on the last axis of `indices`, after those of the batch.
static Tensors tupleCoordinates(GraphBuilder &b, Tensor x, Tensor indices,
                                int64_t batchRank) {
  int64_t last = indices.rank() - 1;
  int64_t depth = last < 0 ? 0 : indices.size(last).asConstant().value_or(0);
  if (batchRank < 0 || batchRank > last || depth < 1 ||
      batchRank + depth > x.rank())
    refuse(
        "indices of shape {0} with batch_dims {1} do not fit data of shape {2}",
        toString(indices.shape()), batchRank, toString(x.shape()));
  Shape shape(ArrayRef(indices.shape()).drop_back());
  Tensors coordinates;
  for (int64_t axis : axisRange(0, batchRank)) {
    b.requireSize(x, axis, shape[axis], "the data");
    coordinates.push_back(b.positions(shape, axis));
  }
  for (int64_t k : axisRange(0, depth))
    coordinates.push_back(
        b.resolveIndices(b.pick(indices, last, k), x.size(batchRank + k)));
  return coordinates;
}

static void convertGatherND(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  node.setOutput(b.gather(
      x, tupleCoordinates(b, x, node.input(1), node.integer("batch_dims", 0)),
      0));
}

static std::optional<nn::Reduction> scatterReduction(Node &node) {
  return llvm::StringSwitch<std::optional<nn::Reduction>>(
             node.choice("reduction", {"none", "add", "mul", "max", "min"}))
      .Case("add", nn::Reduction::Sum)
      .Case("mul", nn::Reduction::Product)
      .Case("max", nn::Reduction::Max)
      .Case("min", nn::Reduction::Min)
      .Default(std::nullopt);
}

/// The inverse of gathering at `coordinates` from axis 0 on.
static Tensor scatterAt(GraphBuilder &b, Tensor x, ArrayRef<Tensor> coordinates,
                        Tensor updates, std::optional<nn::Reduction> kind) {
  GraphBuilder::requireSameType(x, updates);
  Shape shape = x.shape();
  Tensor rows = b.index(0);
  for (auto [coordinate, size] : llvm::zip(coordinates, shape))
    rows = b.add(b.mul(rows, b.index(size)), coordinate);
  ArrayRef<Dim> inner = ArrayRef(shape).drop_front(coordinates.size());
  updates =
      b.requireShape(updates, nn::join(rows.shape(), inner), "the updates");
  if (x.isBool() && kind)
    kind = kind == nn::Reduction::Sum ? nn::Reduction::Max : kind;
  Type type = x.isBool() ? b.uint8Type() : x.elementType();
  auto asRows = [&](Tensor whole, const Dim &count) {
    return b.reshape(x.isBool() ? b.cast(whole, type) : whole,
                     {count, nn::product(inner)});
  };
  Tensor y = b.reshape(
      b.scatter(asRows(x, nn::product(
                              ArrayRef(shape).take_front(coordinates.size()))),
                b.flatten(rows), asRows(updates, rows.numElements()), kind),
      shape);
  return x.isBool() ? b.cast(y, b.boolType()) : y;
}

static void convertScatterElements(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  Tensors coordinates =
      elementCoordinates(b, x, node.input(1), node.axis("axis", x, 0));
  node.setOutput(
      scatterAt(b, x, coordinates, node.input(2), scatterReduction(node)));
}

static void convertScatterND(Node &node, GraphBuilder &b) {
  Tensor x = node.input(0);
  node.setOutput(scatterAt(b, x, tupleCoordinates(b, x, node.input(1), 0),
                           node.input(2), scatterReduction(node)));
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
  node.setOutput(scatterAt(b, cache, coordinates, update, std::nullopt));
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
  registry.add("GatherND", 11, convertGatherND,
               "The last size of the indices must be fixed.");
  registry.add("ReverseSequence", 10, convertReverseSequence);
  registry.add("Scatter", 9, convertScatterElements);
  registry.add("ScatterElements", 11, convertScatterElements);
  registry.add("ScatterND", 11, convertScatterND,
               "The last size of the indices must be fixed.");
  registry.add("TensorScatter", 24, convertTensorScatter);
}

} // namespace oc::frontend
