// NonMaxSuppression. The best few boxes of a class mostly give all that are
// wanted, so only those are sorted. If they do not, more are tried.

#include "frontend/builder/ControlFlow.h"
#include "frontend/graph/Registry.h"
#include "frontend/ops/Selections.h"

namespace oc::frontend {
namespace {
/// Its rows are the classes of each sample.
class Suppressor {
public:
  Suppressor(Node &node, GraphBuilder &b);
  Tensor run();

private:
  Tensor option(size_t number, Type type, StringRef what);
  Tensor countInRows(Tensor flags);
  Tensor orderCorners();
  Tensor bestBoxes(Tensor counts);
  Iteration attempt(Tensor reach, Tensor passing);

  Node &node;
  GraphBuilder &b;
  Dim batch, classes;
  Tensor scores, boxes, limit, overlap;
  /// Null if it is not given.
  Tensor threshold;
};
} // namespace

Suppressor::Suppressor(Node &node, GraphBuilder &b) : node(node), b(b) {
  Tensor given = b.cast(node.floatInput(1, 3), b.floatType());
  batch = given.size(0);
  classes = given.size(1);
  scores = b.reshape(given, {batch * classes, given.size(2)});
  boxes = b.requireShape(b.cast(node.floatInput(0), b.floatType()),
                         {batch, given.size(2), 4}, "boxes");
  limit = option(2, b.int64Type(), "max_output_boxes_per_class");
  overlap = option(3, b.floatType(), "iou_threshold");
  b.require(
      b.readFlag(b.both(b.lessEqual(0.0, overlap), b.lessEqual(overlap, 1.0)),
                 "iou_threshold"),
      "iou_threshold is not from 0 to 1");
  if (node.optionalInput(4))
    threshold = option(4, b.floatType(), "score_threshold");
}

Tensor Suppressor::option(size_t number, Type type, StringRef what) {
  Tensor given = node.optionalInput(number);
  return given ? b.cast(b.requireScalar(given, what), type)
               : b.full({}, type, 0);
}

Tensor Suppressor::countInRows(Tensor flags) {
  return b.cast(b.sum(b.cast(flags, b.int32Type()), 1), b.int64Type());
}

/// The boxes with their lower corner first.
Tensor Suppressor::orderCorners() {
  Tensor first = b.slice(boxes, 2, 0, 2), second = b.slice(boxes, 2, 2, 2);
  if (node.strictFlag("center_point_box"))
    return b.concat(
        {b.sub(first, b.mul(second, 0.5)), b.add(first, b.mul(second, 0.5))},
        2);
  return b.concat({b.min(first, second), b.max(first, second)}, 2);
}

/// The positions of as many of each row's best scores as the column `counts`
/// says. Scores that fail get one key, so that they are not compared.
Tensor Suppressor::bestBoxes(Tensor counts) {
  Dim most = nn::max(
      b.readIntegers(b.reduce(nn::Reduction::Max, counts, 0)).front(), 0);
  Tensor mayPass =
      b.equal(scores, threshold ? b.max(scores, threshold) : scores);
  return sortedPositions(
      b, b.select(mayPass, sortKeys(b, scores), double(INT32_MIN)), most,
      /*descending=*/true, b.flatten(counts));
}

/// Looks at up to `reach` of the boxes that are `passing` in each row. The
/// state is the next reach, and the result.
Iteration Suppressor::attempt(Tensor reach, Tensor passing) {
  constexpr double growth = 8;
  Tensor taken = b.min(passing, reach), order = bestBoxes(taken);
  Dim most = order.size(1);
  Tensor samples = b.div(b.positions(order.shape(), 0), b.index(classes)),
         candidates = b.less(b.iota(most), taken);
  Tensor kept = b.create<nn::SuppressOp>(
      candidates.type(), b.gather(orderCorners(), {samples, order}, 0),
      candidates, overlap, limit);

  Tensor chosen = truePositions(b, b.flatten(kept));
  Tensor result = b.concat(
      {coordinatesOf(b, b.div(chosen, b.index(most)), {batch, classes}, 1),
       b.insertAxis(b.gather(b.flatten(order), chosen, 0), 1)},
      1);
  Tensor needsMore =
      b.both(b.less(countInRows(kept), limit), b.less(taken, passing));
  Dim shortRows =
      b.readIntegers(b.sum(b.cast(needsMore, b.int64Type()), 0)).front();
  return {nn::isLess(0, shortRows), {b.mul(reach, growth), result}};
}

Tensor Suppressor::run() {
  constexpr double spareBoxes = 16;
  Tensor passing = countInRows(threshold ? b.less(threshold, scores)
                                         : b.equal(scores, scores)),
         wanted = b.max(b.min(limit, b.index(scores.size(1))), 0.0);
  Iteration start{.state = {b.add(b.add(wanted, wanted), spareBoxes),
                            b.full({0, 3}, b.int64Type(), 0)}};
  Iteration last =
      loop(b, std::nullopt, start, [&](const Dim &, OnnxValues state) {
        return attempt(state.front().tensor, passing);
      });
  return last.state.back().tensor;
}

static void convertNonMaxSuppression(Node &node, GraphBuilder &b) {
  node.setOutput(Suppressor(node, b).run());
}

void registerNonMaxSuppression(Registry &registry) {
  registry.add("NonMaxSuppression", 10, convertNonMaxSuppression);
}

} // namespace oc::frontend
