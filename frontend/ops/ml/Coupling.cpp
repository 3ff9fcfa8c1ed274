// The probabilities are those of the second method of Wu, Lin and Weng: the `p`
// with a sum of 1 for which `p' Q p` is least. LIBSVM stops its search for them
// early, at an error that shows in the third digit, so this takes the same
// steps. The rows are the last axis throughout, and vectors run along them.

#include "frontend/ops/ml/Coupling.h"

#include "frontend/builder/ControlFlow.h"
#include "frontend/ops/ml/Features.h"

namespace oc::frontend {

/// LIBSVM's settings. The tolerance is shared among the classes.
constexpr double leastChance = 1e-7, couplingTolerance = 0.005;
constexpr int64_t maxSweeps = 100;

Tensor ClassPairs::spread(Tensor perPair) {
  SmallVector<int32_t> pairs(classes * classes);
  int32_t next = 0;
  for (int64_t i : llvm::seq(classes))
    for (int64_t j : llvm::seq(i + 1, classes))
      pairs[i * classes + j] = pairs[j * classes + i] = next++;
  return b.gather(b.transpose(perPair, {1, 0}),
                  b.reshape(constantVector(b, pairs), {classes, classes}), 0);
}

Tensor ClassPairs::countVotes(Tensor firstWins) {
  Tensor own = classesAlong(0), other = classesAlong(1),
         won = spread(firstWins);
  won = b.select(won, b.less(own, other), b.less(other, own));
  return b.transpose(b.pick(b.sum(b.cast(won, b.int32Type()), 1), 1, 0),
                     {1, 0});
}

namespace {
/// The search for `p`, which is `[classes, rows]`.
struct Descent {
  /// Computes what follows from `p`.
  Descent(GraphBuilder &b, Tensor q, Tensor p);
  /// Finds the best value for each class in turn, in the rows that are not
  /// done.
  Tensor sweep();

  GraphBuilder &b;
  Tensor q, p;
  /// `Q p` and `p' Q p`, which are equal at the optimum.
  Tensor gradient, objective;
  Tensor isOpen;
};
} // namespace

Descent::Descent(GraphBuilder &b, Tensor q, Tensor p)
    : b(b), q(q), p(p), gradient(b.pick(b.sum(b.mul(q, p), 1), 1, 0)),
      objective(b.sum(b.mul(p, gradient), 0)) {
  Tensor error =
      b.reduce(nn::Reduction::Max, b.abs(b.sub(gradient, objective)), 0);
  isOpen = b.lessEqual(
      couplingTolerance / static_cast<double>(p.type().getDimSize(0)), error);
}

Tensor Descent::sweep() {
  auto step = [&](const Dim &i, ArrayRef<Tensor> state) {
    Tensor p = state[0], gradient = state[1], objective = state[2];
    Tensor column = b.pick(q, 0, i), curvature = b.slice(column, 0, i, 1),
           slope = b.slice(gradient, 0, i, 1);
    Tensor change =
               b.select(isOpen, b.div(b.sub(objective, slope), curvature), 0.0),
           total = b.add(change, 1.0);
    Tensor isChanged = b.equal(b.positions(p.shape(), 0), b.index(i)),
           gain = b.mul(change,
                        b.add(b.mul(change, curvature), b.add(slope, slope)));
    return Tensors{b.div(b.select(isChanged, b.add(p, change), p), total),
                   b.div(b.add(gradient, b.mul(change, column)), total),
                   b.div(b.add(objective, gain), b.mul(total, total))};
  };
  return repeat(b, p.size(0), {p, gradient, objective}, step).front();
}

Tensor ClassPairs::couple(Tensor chances) {
  Tensor first = spread(b.clamp(chances, leastChance, 1 - leastChance)),
         second = b.sub(1.0, first), own = classesAlong(0),
         other = classesAlong(1), isDiagonal = b.equal(own, other);
  Tensor loss =
      b.select(isDiagonal, 0.0, b.select(b.less(own, other), second, first));
  Tensor q = b.select(isDiagonal, b.sum(b.mul(loss, loss), 1),
                      b.neg(b.mul(first, second)));

  Tensor uniform = b.full({classes, chances.size(0)}, chances.elementType(),
                          1 / static_cast<double>(classes));
  auto iterate = [&](const Dim &, const OnnxValues &state) {
    Descent descent(b, q, state.front().tensor);
    Tensor anyOpen =
        b.reduce(nn::Reduction::Max, b.cast(descent.isOpen, b.uint8Type()), 1);
    return Iteration{nn::isLess(0, b.readInteger(anyOpen, "the flag")),
                     {descent.sweep()}};
  };
  Iteration end =
      loop(b, Dim(std::max(maxSweeps, classes)), {1, {uniform}}, iterate);
  return b.transpose(end.state.front().tensor, {1, 0});
}

} // namespace oc::frontend
