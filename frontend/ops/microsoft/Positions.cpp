// The operators of ONNX Runtime's own domain that encode positions for
// attention.

#include "frontend/graph/Registry.h"
#include "frontend/ops/Attention.h"
#include "frontend/ops/Bounds.h"

namespace oc::frontend {

/// Input 0 with its heads on axis 1. Without a count, each is as wide as the
/// `pairs` of the tables.
static Tensor headsToRotate(Node &node, GraphBuilder &b, const Dim &pairs) {
  node.strictFlag("is_packed_batching"); // the positions say all either way
  Tensor x = node.floatInput(0, 3);
  int64_t heads = integerIn(node, "num_heads", 0, INT32_MAX, 0);
  if (heads == 0 && node.integer("rotary_embedding_dim", 0) == 0)
    heads = nn::floorDiv(x.size(2), 2 * pairs).asConstant().value_or(0);
  return x.rank() == 4 ? x : splitHeads(b, x, heads);
}

static void setRotated(Node &node, GraphBuilder &b, Tensor y) {
  node.setOutput(node.input(0).rank() == 4 ? y : mergeHeads(b, y));
}

static void convertTableRotation(Node &node, GraphBuilder &b) {
  node.ignore("scale"); // ONNX Runtime does not apply it
  Tensor positions = node.input(1), cosines = node.floatInput(2, 2),
         sines =
             b.requireShape(node.floatInput(3), cosines.shape(), "sin_cache");
  Dim rows = cosines.size(0), width = cosines.size(1);
  Tensor y = headsToRotate(node, b, width);

  // ONNX Runtime cuts a table that is wider than the rotated part into shorter
  // rows, rather than skip the end of each.
  Dim pairs = rotatedPairs(node, b, y);
  b.require(cosines.rank() == 2 ? nn::isEqual(width, pairs) +
                                      nn::isLess(pairs, width) *
                                          nn::isEqual(2 * width, y.size(3))
                                : 0,
            "cos_cache has shape {}, but needs rows of {}",
            {cosines.shape(), pairs});
  if (width != pairs)
    for (Tensor *table : {&cosines, &sines})
      *table = b.reshape(b.slice(b.flatten(*table), 0, 0, rows * pairs),
                         {rows, pairs});
  if (positions.rank() < 2)
    positions = b.insertAxis(
        b.add(b.requireScalar(positions, "position_ids"), b.iota(y.size(2))),
        0);
  setRotated(node, b,
             rotateAt(b, y, positions, cosines, sines,
                      node.strictFlag("interleaved")));
}

/// Which of time, height and width each of the `pairs` takes its position from.
static Tensor streamOfEachPair(Node &node, GraphBuilder &b, const Dim &pairs) {
  Axes sections = node.integers("mrope_section");
  if (sections.size() != 3 || llvm::any_of(sections, [](int64_t size) {
        return size < 0 || size > INT32_MAX;
      }))
    refuse("mrope_section must be three sizes");
  b.require(nn::isEqual(sections[0] + sections[1] + sections[2], pairs),
            "mrope_section does not add up to {} pairs", {pairs});
  Tensor places = b.iota(pairs);
  auto isBelow = [&](int64_t end) { return b.less(places, b.index(end)); };
  if (!node.strictFlag("mrope_layout"))
    return b.select(
        isBelow(sections[0]), 0.0,
        b.select(isBelow(sections[0] + sections[1]), b.index(1), 2.0));
  Tensor turns = b.apply<nn::RemOp>(places, 3.0);
  return b.select(b.select(b.equal(turns, 1.0), isBelow(3 * sections[1]),
                           isBelow(3 * sections[2])),
                  turns, 0.0);
}

static void convertMultimodalRotation(Node &node, GraphBuilder &b) {
  Tensor cosines = node.floatInput(2, 2),
         y = headsToRotate(node, b, cosines.size(1));
  Dim rows = cosines.size(0), pairs = rotatedPairs(node, b, y);
  Tensor positions = requireBelow(
      b,
      b.requireShape(node.input(1), {3, y.size(0), y.size(2)}, "position_ids"),
      rows, "a position");
  positions = b.gather(b.moveAxis(positions, 0, 2),
                       streamOfEachPair(node, b, pairs), 2);
  auto lookUp = [&](size_t number, StringRef what) {
    Tensor table = b.requireShape(node.floatInput(number), {rows, pairs}, what);
    return b.mul(b.gather(table, {positions, b.iota(pairs)}, 0),
                 node.real("scale", 1));
  };
  cosines = lookUp(2, "cos_cache");
  setRotated(node, b,
             rotate(b, y, cosines, lookUp(3, "sin_cache"),
                    node.strictFlag("interleaved")));
}

/// T5's bucket for each of `distances`. Half of the `count` hold one distance
/// each, and the rest grow in equal ratios up to `reach`.
static Tensor bucketsOf(GraphBuilder &b, Tensor distances, const Dim &count,
                        int64_t reach) {
  Dim half = nn::floorDiv(count, 2);
  b.require(nn::isLess(0, half) * nn::isLess(half, reach),
            "{} buckets do not fit a max_distance of {}", {count, Dim(reach)});
  Tensor exact = b.scalar(half, b.doubleType());
  Tensor fraction =
      b.div(b.log(b.div(b.cast(distances, b.doubleType()), exact)),
            b.log(b.div(double(reach), exact)));
  // A distance on a boundary belongs above it, however the logarithms round.
  Tensor steps =
      b.add(b.mul(fraction, b.scalar(count - half, b.doubleType())), 1e-9);
  Tensor far =
      b.min(b.cast(b.add(steps, exact), b.int64Type()), b.index(count - 1));
  return b.select(b.less(distances, b.index(half)), distances, far);
}

/// The table is declared as `[buckets, heads]`, but stored head by head.
static void convertRelativePositionBias(Node &node, GraphBuilder &b) {
  Tensor table = node.floatInput(0);
  b.require(table.rank() == 2, "bias_table has shape {}, but must be a matrix",
            {table.shape()});
  auto length = [&](size_t number) {
    return b.readShape(b.requireScalar(node.input(number), "a length")).front();
  };
  Dim queries = length(1), keys = length(2);
  bool isBidirectional = node.strictFlag("is_bidirectional");
  Dim count = nn::floorDiv(table.size(0), isBidirectional ? 2 : 1);
  Tensor offsets = b.sub(b.iota(queries + keys), b.index(queries));
  Tensor buckets = bucketsOf(
      b, isBidirectional ? b.abs(offsets) : b.max(b.neg(offsets), 0.0), count,
      integerIn(node, "max_distance", 1, INT32_MAX));
  if (isBidirectional)
    buckets =
        b.add(buckets, b.select(b.less(0.0, offsets), b.index(count), 0.0));
  Tensor biases =
      b.gather(b.reshape(table, {1, table.size(1), table.size(0)}), buckets, 2);
  node.setOutput(
      b.gather(biases,
               b.add(b.insertAxis(b.sub(b.index(queries), b.iota(queries)), 1),
                     b.iota(keys)),
               2));
}

void registerMicrosoftPositions(Registry &registry) {
  registry.add("com.microsoft.MRotaryEmbedding", 1, convertMultimodalRotation);
  registry.add("com.microsoft.RelativePositionBias", 1,
               convertRelativePositionBias);
  registry.add("com.microsoft.RotaryEmbedding", 1, convertTableRotation);
}

} // namespace oc::frontend
